/* shmemx_forall, as correct programs use it. */
#include <fenv.h>
#include <pthread.h>
#include <setjmp.h>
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

enum { LARGEST_BLOCK = 1 << 19 };
static char scratch[LARGEST_BLOCK], *blocks;
static size_t block_size;

static long quarter(void) { return (long)block_size / 4; }
static char filling(size_t i) { return (char)(1 + i % 100); }

static void put_from_scratch(size_t i, void* unused) {
    (void)unused;
    char* block = blocks + i * block_size;
    static uint64_t signals;
    memset(scratch, filling(i), block_size);
    if (i % 4 == 0) shmem_putmem(block, scratch, block_size, next_pe());
    if (i % 4 == 1) shmem_putmem_signal(block, scratch, block_size, &signals, 1, SHMEM_SIGNAL_ADD, next_pe());
    if (i % 4 == 2) shmem_char_ibput(block, scratch, quarter(), quarter(), quarter(), 4, next_pe());
    if (i % 4 == 3) shmem_putmem_nbi(block, scratch, block_size, next_pe()), shmem_quiet();
}

static void get_into_scratch(size_t i, void* unused) {
    (void)unused;
    if (i % 2 == 0) shmem_getmem(scratch, blocks + i * block_size, block_size, next_pe());
    if (i % 2 == 1) shmem_char_ibget(scratch, blocks + i * block_size, quarter(), quarter(), quarter(), 4, next_pe());
    CHECK(scratch[0] == filling(i) && memcmp(scratch, scratch + 1, block_size - 1) == 0);
}

SCENARIO(one_scratch_buffer) {
    for (block_size = 8; block_size <= LARGEST_BLOCK; block_size *= 16) {
        const size_t count = block_size < 4096 ? 3000 : block_size < 65536 ? 100 : 4;
        blocks = shmem_calloc(count, block_size);
        shmemx_forall(count, put_from_scratch, NULL);
        shmem_barrier_all();
        shmemx_forall(count, get_into_scratch, NULL);
        shmem_free(blocks);
    }
}

static void wait_with_shared_arrays(size_t i, void* unused) {
    static int excluded[FEW];
    static size_t indices[FEW];
    static long wanted[FEW];
    for (size_t other = 0; other < FEW; other++) excluded[other] = other != i, wanted[other] = (long)i + 1;
    if (i + 1 == FEW)
        for (long other = 0; other < FEW; other++) shmem_long_atomic_set(&flags[other], other + 1, next_pe());
    CHECK(shmem_long_wait_until_some_vector(flags, FEW, indices, excluded, SHMEM_CMP_EQ, wanted) == 1);
    CHECK(indices[0] == i && unused == NULL);
}

SCENARIO(one_set_of_arrays_for_waits) { shmemx_forall(FEW, wait_with_shared_arrays, NULL); }

static volatile double one = 1, zero;

static void compute(size_t i, void* sums) {
    wait_for_later(i, NULL);
    ((double*)sums)[i] = one + 1e-30;
    if (i == FEW / 2) CHECK(one / zero > 1);
}

SCENARIO(rounding_and_flags_are_the_threads) {
    for (int upward = 0; upward < 2; upward++) {
        double sums[FEW];
        memset(flags, 0, sizeof flags);
        shmem_barrier_all();
        fesetround(upward ? FE_UPWARD : FE_TONEAREST), feclearexcept(FE_ALL_EXCEPT);
        shmemx_forall(FEW, compute, sums);
        CHECK(fetestexcept(FE_DIVBYZERO));
        for (int i = 0; i < FEW; i++) CHECK((sums[i] > 1) == upward);
        shmem_barrier_all();
    }
}

static long count_mappings(void) {
    long lines = 0;
    FILE* maps = fopen("/proc/self/maps", "r");
    for (int byte; (byte = getc(maps)) != EOF;) lines += byte == '\n';
    return fclose(maps), lines;
}

enum { THREADS = 20 };

static void wait_for_counter(size_t i, void* unused) {
    if (i == 0) __atomic_fetch_add(&under_way, 1, __ATOMIC_RELAXED);
    shmem_long_wait_until(&counter, SHMEM_CMP_EQ, unused == NULL);
}

static void* run_waiting_loop(void* unused) { return shmemx_forall(3000, wait_for_counter, unused), NULL; }

THREADED_SCENARIO(many_loops_share_a_budget_of_stacks) {
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) CHECK(pthread_create(&threads[i], NULL, run_waiting_loop, NULL) == 0);
    while (__atomic_load_n(&under_way, __ATOMIC_RELAXED) < THREADS) usleep(1000);
    usleep(300000);
    CHECK(count_mappings() < 25000);
    shmem_long_atomic_set(&counter, 1, me);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
}

SCENARIO(finished_collectives_hold_no_stack) {
    const long before = count_mappings();
    for (int teams = 0; teams < 100; teams++) {
        shmem_team_t team;
        shmemx_req_h request;
        CHECK(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, npes, NULL, 0, &team) == 0);
        shmemx_long_sum_reduce_nb(team, cells, cells, MANY, &request);
        shmemx_req_wait(&request);
    }
    CHECK(count_mappings() < before + 50);
}

/* The second iteration never lets the first run, and so depends on the progress thread. */
static void wait_or_spin(size_t i, void* request) {
    if (i == 0) shmemx_req_wait(request);
    while (i == 1 && __atomic_load_n(&counter, __ATOMIC_ACQUIRE) == 0) continue;
}

SCENARIO(a_collective_goes_on_behind_an_iteration_that_spins) {
    shmemx_req_h request;
    if (me != 0) usleep(50000);
    shmemx_long_sum_reduce_nb(SHMEM_TEAM_WORLD, cells, cells, MANY, &request);
    if (me == 0) shmemx_forall(2, wait_or_spin, &request);
    shmemx_req_wait(&request);
    if (me == 1) shmem_long_atomic_set(&counter, 1, 0);
}

static jmp_buf before_fault;
static void jump_back(int signal) { longjmp(before_fault, signal); }  // NOLINT(bugprone-signal-handler)

SCENARIO(own_fault_handler_keeps_its_flags) {
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = jump_back, .sa_flags = SA_NODEFER}, NULL);
    protected_page = mmap(NULL, sizeof *protected_page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    shmemx_forall(FEW, wait_for_later, NULL);
    for (under_way = 0; under_way < 2; under_way++)
        if (setjmp(before_fault) == 0) CHECK(*protected_page == 1);
}

static void take_a_credit(size_t i, void* unused) {
    if (i % 2 && unused == NULL) {
        while (!shmem_long_test(&counter, SHMEM_CMP_EQ, 0)) continue;
        shmem_long_atomic_inc(&counter, me);
    } else {
        shmem_long_wait_until(&counter, SHMEM_CMP_GT, 0);
        CHECK(counter-- == 1);
    }
}

static void wait_first_and_give_later(size_t i, void* unused) { take_a_credit(i >= FEW, unused); }

SCENARIO(a_wait_returns_only_while_its_condition_holds) { shmemx_forall(2L * FEW, wait_first_and_give_later, NULL); }

static void take_any(size_t i, void* unused) {
    static int taken[FEW];
    if (i == FEW)
        for (long other = 0; other < FEW; other++) shmem_long_atomic_set(&flags[other], 1, next_pe());
    const size_t index = shmem_long_wait_until_any(flags, FEW, taken, SHMEM_CMP_EQ, 1);
    CHECK(index == SIZE_MAX ? under_way++ == 0 : taken[index]++ == 0 && unused == NULL);
}

SCENARIO(iterations_share_out_an_array_of_flags) {
    shmemx_forall(FEW + 1, take_any, NULL);
    CHECK(under_way == 1);
}

static void do_nothing(size_t i, void* unused) { (void)i, (void)unused; }
static void loop_again(void) { shmemx_forall(FEW, do_nothing, NULL); }

SCENARIO(exits_and_loops_again) { atexit(loop_again), shmemx_forall(FEW, leave_in_last, NULL); }
