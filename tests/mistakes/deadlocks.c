/* Jobs in which no PE can go on. */
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <sys/wait.h>

#include "scenario.h"

static long flag = 17, flags[4], first_lock, second_lock;

SCENARIO(all_wait) {
    TELL_ADDRESS(&flag);
    EVERY_PE(shmem_long_wait_until(&flag, SHMEM_CMP_EQ, 42));
}

SCENARIO(all_wait_on_the_heap) {
    uint64_t* signal = shmem_calloc(1, sizeof *signal);
    shmem_signal_add(signal, 17, (me + 1) % npes);
    shmem_signal_wait_until(signal, SHMEM_CMP_GE, 42);
}

SCENARIO(one_misses_the_barrier) {
    if (me == 2) shmem_long_wait_until_any(flags, 4, NULL, SHMEM_CMP_GT, 42);
    shmem_barrier_all();
}

SCENARIO(crossed_locks) {
    if (me < 2) shmem_set_lock(me == 0 ? &first_lock : &second_lock);
    shmem_barrier_all();
    if (me < 2) shmem_set_lock(me == 0 ? &second_lock : &first_lock);
    shmem_barrier_all();
}

SCENARIO(barrier_under_a_lock) {
    if (me == 2) shmem_set_lock(&first_lock);
    shmem_barrier_all();
    if (me != 2) shmem_set_lock(&first_lock);
    shmem_barrier_all();
}

SCENARIO(lock_taken_to_finalize) {
    if (me == 2) shmem_set_lock(&first_lock);
    shmem_barrier_all();
    if (me == 1) shmem_set_lock(&first_lock);
}

SCENARIO(crossed_teams) {
    shmem_team_t team;
    CHECK(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, npes, NULL, 0, &team) == 0);
    if (me == 1) shmem_team_sync(team);
    shmem_barrier_all();
}

/* The thread level allows helpers, but the program has none. */
THREADED_SCENARIO(no_other_thread) { shmem_long_wait_until(&flag, SHMEM_CMP_EQ, 42); }

static void* wait_for_42(void* unused) {
    EVERY_PE(shmem_long_wait_until(&flag, SHMEM_CMP_EQ, 42));
    return unused;
}

THREADED_SCENARIO(waiting_thread_is_joined) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, wait_for_42, NULL) == 0);
    pthread_join(thread, NULL);
}

SCENARIO(all_others_finalize) {
    if (me == 1) wait_for_42(NULL);
}

SCENARIO(child_is_gone) {
    if (fork() == 0) _exit(0);
    CHECK(wait(NULL) > 0 && system("true") == 0);
    wait_for_42(NULL);
}

static void do_nothing(int unused) { (void)unused; }

/* A handler could set a variable, but nobody waits for one. */
SCENARIO(handler_and_locks) {
    signal(SIGUSR2, do_nothing);
    barrier_under_a_lock();
}

#ifdef _OPENMP
SCENARIO(idle_pool) {
    int threads = 0;
#pragma omp parallel num_threads(3) reduction(+ : threads)
    threads++;
    CHECK(threads == 3);
    wait_for_42(NULL);
}
#endif

static void set_to_42(int unused) {
    (void)unused;
    __atomic_store_n(&flag, 42, __ATOMIC_RELEASE);
}

/* No deadlock: the test ends the wait with a signal. */
SCENARIO(standstill) {
    if (me == 1) {
        signal(SIGUSR2, set_to_42);
        TELL("ready", "%d", getpid());
        wait_for_42(NULL);
    }
    EVERY_PE(shmem_barrier_all());
}

/* Neither PE waits, as far as the library can tell. */
SCENARIO(all_poll) {
    if (me == 0) EVERY_PE(while (!shmem_long_test(&flag, SHMEM_CMP_EQ, 42)) continue);
    if (me == 1) EVERY_PE(while (*(volatile long*)&flag != 42) continue);
}

/* Not a standstill either: PE 0 is outside the library for ever. */
SCENARIO(one_never_calls) {
    shmem_barrier_all();
    TELL("ready", "%d", getpid());
    while (me == 0) pause();
    if (me == 1) shmem_long_wait_until(&flag, SHMEM_CMP_EQ, 42);
    shmem_barrier_all();
}
