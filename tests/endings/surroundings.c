/* Right programs in unusual surroundings: closed descriptors, no environment, tight limits, a debugger. */
#include <errno.h>
#include <signal.h>

#include "cases.h"

static long count;

static void exchange(void) {
    const long before = count;
    shmem_barrier_all();
    for (int pe = 0; pe < npes; pe++) shmem_long_atomic_inc(&count, pe);
    shmem_barrier_all();
    CHECK(count == before + npes);
}

static void closed_descriptors(void) {
    const int report = dup(STDOUT_FILENO);
    for (int fd = 0; fd <= STDERR_FILENO; fd++) close(fd);
    init();
    exchange();
    char byte = 'x';
    for (int fd = 0; fd <= STDERR_FILENO; fd++) {
        CHECK(write(fd, &byte, 1) < 0 && errno == EBADF);
        CHECK(read(fd, &byte, 1) < 0 && errno == EBADF);
    }
    CHECK(dup2(report, STDOUT_FILENO) == STDOUT_FILENO);
    exchange();
    say_done(0);
    shmem_finalize();
}

static void cleared_environment(void) {
    init();
    clearenv();
    exchange();
    say_done(0);
    shmem_finalize();
}

static void cleared_environment_at_exit(void) {
    init();
    clearenv();
    say_done(0);
}

static void cleared_environment_and_second_init(void) {
    init();
    clearenv();
    shmem_finalize();
    shmem_init();
    CHECK(shmem_n_pes() == npes);
    exchange();
    say_done(0);
    shmem_finalize();
}

static void cleared_environment_and_global_exit(void) {
    init();
    clearenv();
    say_done(0);
    shmem_barrier_all();
    if (me == last) shmem_global_exit(7);
    wait_forever();
}

/* The test stops another PE in its finalize, and then lets PE 0 in. */
static void pe_0_finalizes_on_a_signal(void) {
    sigset_t go;
    sigemptyset(&go);
    sigaddset(&go, SIGUSR2);
    pthread_sigmask(SIG_BLOCK, &go, NULL);
    init();
    exchange();
    say_ready();
    int signal = 0;
    if (me == 0) sigwait(&go, &signal);
    shmem_finalize();
    say_done(0);
}

static void many_contexts(void) {
    threaded_init();
    for (int round = 0; round < 8; round++) {
        shmem_ctx_t context = SHMEM_CTX_INVALID;
        if (shmem_ctx_create(0, &context) != 0) context = SHMEM_CTX_DEFAULT;
        for (int pe = 0; pe < npes; pe++) shmem_ctx_long_atomic_fetch_inc(context, &count, pe);
    }
    shmem_barrier_all();
    CHECK(count == 8L * npes);
    say_done(0);
    shmem_finalize();
}

int main(int argc, char** argv) {
    static const struct Case cases[] = {
        CASE(closed_descriptors),
        CASE(cleared_environment),
        CASE(cleared_environment_at_exit),
        CASE(cleared_environment_and_second_init),
        CASE(cleared_environment_and_global_exit),
        CASE(pe_0_finalizes_on_a_signal),
        CASE(many_contexts),
        {NULL, NULL},
    };
    return run_case(cases, argc, argv);
}
