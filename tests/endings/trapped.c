/* trapped FUNCTION PHASE ENDING: the last PE ends from inside FUNCTION, which the library calls with whatever locks it
 * holds. PHASE is init, running, background, mistake, finalize or exit; ENDING is a status or "kill". */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/syscall.h>

#include "cases.h"

static const char *function, *phase, *ending;
static atomic_int armed;
static long counter;

static int phase_is(const char* name) { return strcmp(phase, name) == 0; }

static void trap(const char* name) {
    static const char note[] = "trapped\n";
    if (!armed || strcmp(name, function) != 0) return;
    int on_main_thread = gettid() == getpid();
    if (on_main_thread == phase_is("background") || !atomic_exchange(&armed, 0)) return;
    syscall(SYS_write, STDOUT_FILENO, note, sizeof note - 1);
    if (strcmp(ending, "kill") == 0) raise(SIGKILL);
    exit((int)strtol(ending, NULL, 10));
}

/* Each of these takes at most six integers or pointers, and returns at most one. */
typedef long (*AnyFunction)(long, long, long, long, long, long);
#define INTERPOSE(name)                                         \
    long name(long a, long b, long c, long d, long e, long f) { \
        AnyFunction real = NULL;                                \
        *(void**)&real = dlsym(RTLD_NEXT, #name);               \
        long result = real(a, b, c, d, e, f);                   \
        trap(#name);                                            \
        return result;                                          \
    }
INTERPOSE(ucp_worker_create)
INTERPOSE(ucp_init_version)
INTERPOSE(ucp_ep_create)
INTERPOSE(ucp_worker_progress)
INTERPOSE(ucp_ep_close_nbx)
INTERPOSE(ucp_worker_destroy)

/* The library finds PMIx's functions by handle, so catch the call by which PMIx hands a request to its own thread. */
void event_active(void* event, int flags, short calls) {
    void (*real)(void*, int, short) = NULL;
    *(void**)&real = dlsym(RTLD_NEXT, "event_active");
    real(event, flags, calls);
    Dl_info caller;
    if (dladdr(__builtin_return_address(0), &caller) && strstr(caller.dli_fname, "libpmix")) trap("pmix");
}

ssize_t write(int fd, const void* buf, size_t n) {
    ssize_t written = syscall(SYS_write, fd, buf, n);
    if (fd == STDERR_FILENO || memmem(buf, n, " thread=", 8)) trap("message");
    return written;
}

static int launched_last(void) {
    const char* rank = getenv("PMIX_RANK") ? getenv("PMIX_RANK") : getenv("PMI_RANK");
    const char* size = getenv("EXPECTED_PES");
    return rank && size && strtol(rank, NULL, 10) == strtol(size, NULL, 10) - 1;
}

static void arm_in(const char* name) {
    if (phase_is(name)) armed = launched_last();
}

int main(int argc, char** argv) {
    if (argc != 4) return 2;
    function = argv[1], phase = argv[2], ending = argv[3];
    arm_in("init");
    threaded_init();

    shmem_ctx_t ctx = SHMEM_CTX_INVALID;
    arm_in("running");
    CHECK(shmem_ctx_create(0, &ctx) == 0);
    for (int pe = 0; pe < npes; pe++) shmem_ctx_long_atomic_fetch_inc(ctx, &counter, pe);
    shmem_barrier_all();

    arm_in("background");
    if (phase_is("background")) {
        if (me == last) sleep_forever();
        for (;;) shmem_long_atomic_fetch_inc(&counter, last), usleep(1000);
    }

    arm_in("mistake");
    if (phase_is("mistake") && me == last) shmem_long_p(&counter, 1, npes);

    arm_in("finalize");
    if (!phase_is("exit")) shmem_finalize();
    arm_in("exit");
    return 0;
}
