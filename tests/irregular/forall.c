/* shmemx_forall, as correct programs use it. */
#include <pthread.h>
#include <shmemx.h>
#include <signal.h>
#include <sys/mman.h>

#include "../mistakes/scenario.h"

enum { MANY = 6000, FEW = 50 };

static long cells[MANY], flags[FEW], counter, lock;
static int visits[MANY], under_way, most_under_way;

static int next_pe(void) { return (me + 1) % npes; }

static void fetch_and_add(size_t i, void* sum) {
    const int pe = (int)(i % npes);
    if (++under_way > most_under_way) most_under_way = under_way;
    CHECK(shmem_long_g(&cells[i], pe) == (long)i * npes + pe);
    long pair[2];
    shmem_long_get(pair, &cells[i / 2], 2, pe);
    CHECK(pair[1] - pair[0] == npes);
    const long ticket = shmem_long_atomic_fetch_inc(&counter, 0);
    *(long*)sum += ticket;
    visits[i]++;
    under_way--;
}

SCENARIO(every_iteration_runs_once) {
    static long sum, total;
    for (long i = 0; i < MANY; i++) cells[i] = i * npes + me;
    shmem_barrier_all();
    shmemx_forall(0, fetch_and_add, NULL);
    shmemx_forall(MANY, fetch_and_add, &sum);
    for (long i = 0; i < MANY; i++) CHECK(visits[i] == 1);
    shmem_long_sum_reduce(SHMEM_TEAM_WORLD, &total, &sum, 1);
    CHECK(total == (long)MANY * npes * ((long)MANY * npes - 1) / 2);
    TELL("most", "%d", most_under_way);
}

static void put_quiet_and_read(size_t i, void* context) {
    shmem_ctx_t ctx = *(shmem_ctx_t*)context;
    long seen = -1;
    shmem_ctx_long_p(ctx, &cells[i], (long)i + 1, next_pe());
    shmem_ctx_quiet(ctx);
    shmem_long_get_nbi(&seen, &cells[i], 1, next_pe());
    shmem_quiet();
    CHECK(seen == (long)i + 1);
}

SCENARIO(quiet) {
    shmem_ctx_t ctx;
    CHECK(shmem_ctx_create(0, &ctx) == 0);
    shmemx_forall(MANY, put_quiet_and_read, &ctx);
    shmem_ctx_destroy(ctx);
}

/* Each iteration needs the one after it, on the PE before. */
static void wait_for_later(size_t i, void* by_test) {
    if (i + 1 < FEW && by_test)
        while (!shmem_long_test(&flags[i], SHMEM_CMP_EQ, 1)) continue;
    if (i + 1 < FEW) shmem_long_wait_until(&flags[i], SHMEM_CMP_EQ, 1);
    if (i > 0) shmem_long_atomic_set(&flags[i - 1], 1, next_pe());
}

SCENARIO(waits) { shmemx_forall(FEW, wait_for_later, NULL); }
SCENARIO(tests) { shmemx_forall(FEW, wait_for_later, &counter); }

static void count_under_lock(size_t i, void* unused) {
    (void)unused;
    if (i % 5 == 0) {
        while (shmem_test_lock(&lock) != 0) continue;
    } else {
        shmem_set_lock(&lock);
    }
    const long seen = shmem_long_g(&counter, 0);
    CHECK(!shmem_long_test(&flags[0], SHMEM_CMP_EQ, 1)); /* lets the others run */
    shmem_long_p(&counter, seen + 1, 0);
    shmem_clear_lock(&lock);
}

SCENARIO(locks) {
    shmemx_forall(FEW, count_under_lock, NULL);
    shmem_barrier_all();
    CHECK(shmem_long_g(&counter, 0) == (long)FEW * npes);
}

static void inner(size_t i, void* expected) {
    CHECK(i == (*(size_t*)expected)++);
    shmem_long_atomic_fetch_inc(&counter, next_pe());
}

static void outer(size_t i, void* unused) {
    (void)i, (void)unused;
    size_t expected = 0;
    shmemx_forall(7, inner, &expected);
    CHECK(expected == 7);
}

static void* run_outer(void* unused) {
    shmemx_forall(FEW, outer, unused);
    return NULL;
}

THREADED_SCENARIO(nested_on_threads) {
    pthread_t threads[2];
    for (int i = 0; i < 2; i++) CHECK(pthread_create(&threads[i], NULL, run_outer, NULL) == 0);
    run_outer(NULL);
    for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
    shmem_barrier_all();
    CHECK(counter == 3L * FEW * 7);
}

static volatile int* protected_page;

static void unprotect(int signal) {
    (void)signal;
    // NOLINTNEXTLINE(bugprone-signal-handler): a system call
    mprotect((void*)protected_page, sizeof *protected_page, PROT_READ | PROT_WRITE);
}

static void touch_protected(size_t i, void* unused) {
    wait_for_later(i, unused);
    ++*protected_page;
}

SCENARIO(own_fault_handler) {
    protected_page = mmap(NULL, sizeof *protected_page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    signal(SIGSEGV, unprotect);
    shmemx_forall(FEW, touch_protected, NULL);
    CHECK(*protected_page == FEW);
}

static void leave_in_last(size_t i, void* globally) {
    if (i + 1 < FEW) shmem_long_wait_until(&flags[i], SHMEM_CMP_EQ, 1);
    CHECK(i + 1 == FEW);
    for (int other = 0; other < FEW; other++) flags[other] = 1;
    if (globally) shmem_global_exit(7);
    exit(0);
}

SCENARIO(exits) { shmemx_forall(FEW, leave_in_last, NULL); }
SCENARIO(exits_globally) { shmemx_forall(FEW, leave_in_last, &counter); }

static void stop_in_last(size_t i, void* unused) {
    if (i + 1 == FEW) raise(SIGTRAP);
    wait_for_later(i, unused);
}

SCENARIO(stops) { shmemx_forall(FEW, stop_in_last, NULL); }
