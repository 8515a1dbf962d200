// Signals, waits, contended atomics, locks, and progress while no PE calls the library.
#include "support.h"

static void test_comparisons(void) {
    static const struct {
        int cmp, below, equal, above;
    } table[] = {{SHMEM_CMP_EQ, 0, 1, 0}, {SHMEM_CMP_NE, 1, 0, 1}, {SHMEM_CMP_GT, 0, 0, 1},
                 {SHMEM_CMP_GE, 0, 1, 1}, {SHMEM_CMP_LT, 1, 0, 0}, {SHMEM_CMP_LE, 1, 1, 0}};
    static int values[3] = {-6, 5, 6};
    static uint64_t signals[3] = {4, 5, UINT64_MAX};
    for (size_t row = 0; row < LENGTH(table); row++) {
        const int holds[3] = {table[row].below, table[row].equal, table[row].above};
        for (int i = 0; i < 3; i++) {
            CHECK(shmem_int_test(&values[i], table[row].cmp, 5) == holds[i]);
            if (holds[i]) CHECK(shmem_signal_wait_until(&signals[i], table[row].cmp, 5) == signals[i]);
        }
    }
}

static void check_nothing_to_watch(int* values, size_t count, const int* mask) {
    size_t indices[3];
    const int wanted[3] = {9, 9, 9};
    shmem_int_wait_until_all(values, count, mask, SHMEM_CMP_EQ, 9);
    shmem_int_wait_until_all_vector(values, count, mask, SHMEM_CMP_EQ, wanted);
    CHECK(shmem_int_wait_until_any(values, count, mask, SHMEM_CMP_EQ, 9) == SIZE_MAX);
    CHECK(shmem_int_wait_until_any_vector(values, count, mask, SHMEM_CMP_EQ, wanted) == SIZE_MAX);
    CHECK(shmem_int_wait_until_some(values, count, indices, mask, SHMEM_CMP_EQ, 9) == 0);
    CHECK(shmem_int_wait_until_some_vector(values, count, indices, mask, SHMEM_CMP_EQ, wanted) == 0);
    CHECK(shmem_int_test_all(values, count, mask, SHMEM_CMP_EQ, 9) == 1);
    CHECK(shmem_int_test_all_vector(values, count, mask, SHMEM_CMP_EQ, wanted) == 1);
    CHECK(shmem_int_test_any(values, count, mask, SHMEM_CMP_NE, 9) == SIZE_MAX);
    CHECK(shmem_int_test_some(values, count, indices, mask, SHMEM_CMP_NE, 9) == 0);
}

static void test_edges_of_arrays(void) {
    static int values[4] = {1, 0, 1, 1};
    static const int read_only_mask[3] = {1, -1, 7};
    size_t indices[4];
    check_nothing_to_watch(NULL, 0, NULL);
    check_nothing_to_watch(values, 3, read_only_mask);
    CHECK(shmem_int_test_any(values, 4, NULL, SHMEM_CMP_EQ, 9) == SIZE_MAX);
    CHECK(shmem_int_test_some(values, 4, indices, NULL, SHMEM_CMP_EQ, 9) == 0);

    // No satisfied element starves, even when calls on two arrays alternate.
    static int others[4] = {1, 1, 1, 1};
    unsigned tested = 0, awaited = 0;
    for (int i = 0; i < 400; i++) {
        tested |= 1U << shmem_int_test_any(values, 4, NULL, SHMEM_CMP_EQ, 1);
        awaited |= 1U << shmem_int_wait_until_any(others, 4, NULL, SHMEM_CMP_EQ, 1);
    }
    CHECK(tested == 0xd && awaited == 0xf);
}

static void test_hearing_from_everyone(void) {
    long* flags = symmetric_zeros(2 * npes * sizeof *flags);
    int* heard = calloc(npes, 2 * sizeof *heard);
    size_t* indices = calloc(npes, sizeof *indices);
    usleep(me * 500);
    for (int pe = 0; pe < npes; pe++) shmem_long_atomic_set(&flags[me], me + 1, pe);
    for (int count = 0; count < npes; count++) {
        const size_t pe = shmem_long_wait_until_any(flags, npes, heard, SHMEM_CMP_NE, 0);
        CHECK(pe < (size_t)npes && flags[pe] == (long)pe + 1 && heard[pe]++ == 0);
    }
    usleep(reversed(me) * 500);
    for (int pe = 0; pe < npes; pe++) shmem_long_p(&flags[npes + me], 1, pe);
    for (int count = 0; count < npes;) {
        const size_t found = shmem_long_wait_until_some(flags + npes, npes, indices, heard + npes, SHMEM_CMP_EQ, 1);
        CHECK(found > 0);
        for (size_t i = 0; i < found; i++, count++) CHECK(flags[npes + indices[i]] && heard[npes + indices[i]]++ == 0);
    }
    free(heard);
    free(indices);
    shmem_free(flags);
}

// Whoever sees a signal finds its payload, wherever the two lie.
static void test_signals(unsigned char* payload, uint64_t* signal) {
    const size_t sizes[] = {0, 1, 8, 1000, 9000, 300 * KIB};
    unsigned char* source = malloc(300 * KIB);
    for (size_t i = 0; i < 2 * LENGTH(sizes); i++) {
        const size_t size = sizes[i / 2];
        *signal = 10;
        shmem_barrier_all();
        fill_pattern(source, size, me + i);
        if (i % 2) shmem_putmem_signal(size ? payload : NULL, source, size, signal, 15, SHMEM_SIGNAL_SET, right);
        if (i % 2 == 0) shmem_putmem_signal_nbi(payload, source, size, signal, 5, SHMEM_SIGNAL_ADD, right);
        CHECK(shmem_signal_wait_until(signal, SHMEM_CMP_GT, 10) == 15);
        CHECK(has_pattern(payload, size, left + i));
    }
    shmem_barrier_all();
    free(source);
}

// Large puts are under way side by side, but none passes a fence, and a quiet waits for them all.
static void test_streams_of_large_puts(void) {
    enum { PUTS = 12, STEP = 96 * KIB };
    static uint64_t signal;
    size_t starts[PUTS + 1] = {0};
    for (int i = 0; i < PUTS; i++) starts[i + 1] = starts[i] + (i % 6 == 4 ? 1 : 3 + (PUTS - i) % 4) * (size_t)STEP;
    const size_t total = starts[PUTS];
    unsigned char* dest = symmetric_zeros(total);
    unsigned char* sources = malloc(3 * total);
    for (int wave = 0; wave < 3; wave++) fill_pattern(sources + wave * total, total, 3 * me + wave);

    for (int wave = 0; wave < 2; wave++) {
        for (int turn = 0; turn < PUTS; turn++) {
            const int i = wave ? PUTS - 1 - turn : turn;
            shmem_putmem_nbi(dest + starts[i], sources + wave * total + starts[i], starts[i + 1] - starts[i], right);
        }
        shmem_fence();
    }
    shmem_signal_set(&signal, 1, right);
    shmem_signal_wait_until(&signal, SHMEM_CMP_EQ, 1);
    CHECK(has_pattern(dest, total, 3 * left + 1));
    shmem_barrier_all();

    for (int i = 0; i < PUTS; i++)
        shmem_putmem_nbi(dest + starts[i], sources + 2 * total + starts[i], starts[i + 1] - starts[i], right);
    shmem_quiet();
    memset(sources, 0, 3 * total);
    shmem_sync_all();
    CHECK(has_pattern(dest, total, 3 * left + 2));
    free(sources);
    shmem_free(dest);
}

typedef struct {
    uint64_t signal, flipped, lock_free_sum;
    long tickets, swapped;
    unsigned owners;
} Counters;

// All PEs, the owner too, work on the same words.
static void test_contention(Counters* at) {
    enum { ROUNDS = 30 };
    const int owner = npes - 1;
    const unsigned my_bit = 1U << me;
    long mine[2] = {0, 0}, sums[2];
    uint64_t flips = 0;
    for (int i = 0; i < ROUNDS; i++) {
        shmem_signal_add(&at->signal, 2, owner);
        shmem_putmem_signal(NULL, NULL, 0, &at->signal, 1, SHMEM_SIGNAL_ADD, owner);
        mine[0] += shmem_long_atomic_fetch_inc(&at->tickets, owner);
        mine[1] += shmem_long_atomic_swap(&at->swapped, me * ROUNDS + i + 1, owner);
        shmem_uint64_atomic_xor(&at->flipped, mix(me * ROUNDS + i), owner);
        CHECK(!(shmem_uint_atomic_fetch_or(&at->owners, my_bit, owner) & my_bit));
        CHECK(shmem_uint_atomic_fetch_xor(&at->owners, my_bit, owner) & my_bit);
        shmem_uint_atomic_or(&at->owners, my_bit, owner);
        shmem_fence();
        CHECK(shmem_uint_atomic_fetch_and(&at->owners, ~my_bit, owner) & my_bit);
        for (uint64_t guess = 0, seen;; guess = seen) {
            seen = shmem_uint64_atomic_compare_swap(&at->lock_free_sum, guess, guess + 1, owner);
            if (seen == guess) break;
        }
    }
    shmem_barrier_all();
    CHECK(shmem_long_sum_reduce(SHMEM_TEAM_WORLD, sums, mine, 2) == 0);
    if (me != owner) return;
    const long total = (long)npes * ROUNDS;
    for (long i = 0; i < total; i++) flips ^= mix(i);
    CHECK(at->tickets == total && sums[0] == total * (total - 1) / 2);
    CHECK(sums[1] + at->swapped == total * (total + 1) / 2);
    CHECK(at->flipped == flips && at->owners == 0 && at->lock_free_sum == (uint64_t)total);
    CHECK(shmem_signal_fetch(&at->signal) == 3 * (uint64_t)total);
}

// The holder reads and writes back without atomics or a quiet: releasing must complete the write.
static void test_exclusion(long* lock, long* count) {
    enum { ROUNDS = 20 };
    for (int i = 0; i < ROUNDS; i++) {
        if (i % 4 || shmem_test_lock(lock)) shmem_set_lock(lock);
        shmem_long_p(count, shmem_long_g(count, npes / 2) + 1, npes / 2);
        shmem_clear_lock(lock);
    }
    shmem_barrier_all();
    CHECK(shmem_long_g(count, npes / 2) == npes * ROUNDS);

    if (me == npes - 1) CHECK(shmem_test_lock(lock) == 0);
    shmem_barrier_all();
    if (me != npes - 1) CHECK(shmem_test_lock(lock) == 1);
    shmem_barrier_all();
    if (me == npes - 1) shmem_clear_lock(lock);
    shmem_barrier_all();
}

// The PE at place 0 holds the lock while the others join the queue, `pause` microseconds apart.
static int served_in_order(int (*pe_at)(int), int pause) {
    static long lock, go, served;
    const int place = pe_at(me);
    go = served = 0;
    if (place == 0) shmem_set_lock(&lock);
    shmem_barrier_all();
    if (place == 0) shmem_long_atomic_set(&go, 1, pe_at(1));
    shmem_long_wait_until(&go, SHMEM_CMP_EQ, 1);
    usleep(pause);
    if (place != 0) {
        shmem_long_atomic_set(&go, 1, pe_at((place + 1) % npes));
        shmem_set_lock(&lock);
    }
    const long turn = shmem_long_atomic_fetch_inc(&served, 0);
    shmem_clear_lock(&lock);
    shmem_barrier_all();
    return same_on_every_pe(turn - place);
}

static int forwards(int place) { return place; }

// Nothing tells when a PE has joined the queue, so on a busy machine the pauses grow until they suffice.
static void test_arrival_order(void) {
    int pause = 3000;
    while (!served_in_order(forwards, pause) || !served_in_order(reversed, pause)) CHECK((pause *= 4) < 1000000);
}

static void poll_for(const long* cell, long value) {
    while (__atomic_load_n(cell, __ATOMIC_ACQUIRE) != value) usleep(50);
}

// A token goes round the ring with no quiet. Its sender makes no further call until it comes back.
static void test_polling(long* cell) {
    shmem_ctx_t ctx;
    CHECK(shmem_ctx_create(SHMEM_CTX_PRIVATE, &ctx) == 0);
    for (long lap = 1; lap <= 6; lap++) {
        if (me != 0) poll_for(cell, lap);
        const long token = lap;
        switch (lap) {
            case 1: shmem_long_p(cell, token, right); break;
            case 2: shmem_long_put(cell, &token, 1, right); break;
            case 3: shmem_long_atomic_inc(cell, right); break;
            case 4: shmem_signal_set((uint64_t*)cell, token, right); break;
            case 5: shmem_ctx_long_p(ctx, cell, token, right); break;
            default: shmem_ctx_long_atomic_add(ctx, cell, 1, right);
        }
        if (me == 0) poll_for(cell, lap);
    }

    // PEs that only poll also answer gets and atomics.
    shmem_barrier_all();
    if (me != 0) poll_for(cell, 7);
    for (int pe = 1; me == 0 && pe < npes; pe++) {
        CHECK(shmem_long_g(cell, pe) == 6 && shmem_ctx_long_atomic_fetch_inc(ctx, cell, pe) == 6);
    }
    shmem_ctx_destroy(ctx);
}

typedef struct {
    unsigned char payload[300 * KIB];
    uint64_t signal;
    Counters counters;
    long lock, count, polled;
} Shared;

int main(void) {
    static Shared global;
    shmem_init();
    find_neighbours();
    test_comparisons();
    test_edges_of_arrays();
    test_hearing_from_everyone();
    test_streams_of_large_puts();

    Shared* places[2] = {&global, symmetric_zeros(sizeof(Shared))};
    for (int i = 0; i < 2; i++) {
        test_signals(places[i]->payload, &places[i]->signal);
        test_signals(places[i]->payload, &places[1 - i]->signal);
        test_contention(&places[i]->counters);
        test_exclusion(&places[i]->lock, &places[1 - i]->count);
        test_polling(&places[i]->polled);
    }
    if (npes > 2) test_arrival_order();
    shmem_finalize();
    return 0;
}
