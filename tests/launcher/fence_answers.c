/* Stands in for PMIx_Fence_nb, and gives the answer that the argument names to the fences of shmem_finalize.
 * Everything else is the real PMIx, under the real mpirun. Link with -rdynamic. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pmix.h>
#include <pthread.h>
#include <semaphore.h>
#include <string.h>

#include "check.h"

struct callback {
    pmix_op_cbfunc_t function;
    void* data;
};

static const char* answer; /* set only during shmem_finalize */
static int fences, collecting_fences;
static struct callback withheld;
static sem_t real_fence_ended;
static pthread_t caller;
static long token;

static int answers(const char* name) { return answer && strcmp(answer, name) == 0; }

static void on_real_fence_end(pmix_status_t status, void* data) {
    (void)data;
    CHECK(status == PMIX_SUCCESS);
    sem_post(&real_fence_ended);
}

static void await_real_fence(void) {
    while (sem_wait(&real_fence_ended) != 0) continue;
}

static void* call_back_later(void* unused) {
    const struct callback callback = withheld;
    await_real_fence();
    usleep(50000);
    callback.function(PMIX_SUCCESS, callback.data);
    pthread_detach(pthread_self());
    return unused;
}

pmix_status_t PMIx_Fence_nb(const pmix_proc_t procs[], size_t nprocs, const pmix_info_t info[], size_t ninfo,
                            pmix_op_cbfunc_t cbfunc, void* cbdata) {
    __typeof__(&PMIx_Fence_nb) real = (__typeof__(&PMIx_Fence_nb))dlsym(RTLD_NEXT, "PMIx_Fence_nb");
    CHECK(real != NULL);
    for (size_t i = 0; i < ninfo; i++) collecting_fences += strcmp(info[i].key, PMIX_COLLECT_DATA) == 0;
    if (!answer) {
        /* The answer to an abandoned fence arrives in the middle of this one. */
        if (withheld.function) withheld.function(PMIX_ERROR, withheld.data);
        return real(procs, nprocs, info, ninfo, cbfunc, cbdata);
    }

    fences++;
    withheld = (struct callback){cbfunc, cbdata};
    if (answers("error")) return PMIX_ERR_UNREACH;
    if (answers("silence")) return PMIX_SUCCESS;
    if (answers("callback_with_error")) {
        cbfunc(PMIX_ERR_TIMEOUT, cbdata);
        return PMIX_SUCCESS;
    }
    CHECK(real(procs, nprocs, info, ninfo, on_real_fence_end, NULL) == PMIX_SUCCESS);
    if (answers("callback_later")) {
        CHECK(pthread_create(&caller, NULL, call_back_later, NULL) == 0);
        return PMIX_SUCCESS;
    }
    await_real_fence();
    if (answers("operation_succeeded")) return PMIX_OPERATION_SUCCEEDED;
    CHECK(answers("callback_first"));
    cbfunc(PMIX_SUCCESS, cbdata);
    return PMIX_SUCCESS;
}

static void run_once(const char* answer_in_finalize, long value) {
    shmem_init();
    check_pe_count();
    shmem_long_p(&token, value, (shmem_my_pe() + 1) % shmem_n_pes());
    answer = answer_in_finalize;
    shmem_finalize();
    answer = NULL;
    CHECK(token == value);
}

int main(int argc, char** argv) {
    CHECK(argc >= 2 && sem_init(&real_fence_ended, 0, 0) == 0);
    run_once(argv[1], 1);
    CHECK(collecting_fences == 0); /* there is no other host to hear from */
    if (argc > 2) run_once(NULL, 2);
    printf("fences %d\n", fences);
    return 0;
}
