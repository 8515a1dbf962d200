/* Remote calls, as correct programs use them. */
#define _GNU_SOURCE
#include <pthread.h>
#include <shmemx.h>
#include <stdint.h>

#include "../mistakes/scenario.h"

enum { MOST_PES = 8, LARGE = 3 << 20 };

#define HANDLER(NAME)                                                                                \
    static void NAME(__attribute__((unused)) const void* data, __attribute__((unused)) size_t bytes, \
                     __attribute__((unused)) int from, __attribute__((unused)) void* arg)

static shmemx_handler_t first, second;
static long received[MOST_PES], count, flag;
static int running;

static long sum_over_pes(long own) {
    static long source, sum;
    source = own;
    shmem_long_sum_reduce(SHMEM_TEAM_WORLD, &sum, &source, 1);
    return sum;
}

/* Long runs of one size, every small size in turn, and a few that take many batches. */
static size_t size_of(long number) {
    if (number % 9973 == 5) return number % 2 ? LARGE + 3 : 16000 + (size_t)number % 20000;
    return number / 5000 % 2 ? 8 : (size_t)number % 67;
}

static unsigned char byte_of(long number, size_t offset, int from) { return (number * 31 + offset * 7 + from) % 251; }

HANDLER(check_order) {
    const long number = received[from]++;
    CHECK(running++ == 0);
    CHECK((uintptr_t)data % 8 == 0 && bytes == size_of(number));
    CHECK(arg == (number / 3000 % 2 ? &first : &second));
    for (size_t i = 0; i < bytes; i++) CHECK(((const unsigned char*)data)[i] == byte_of(number, i, from));
    CHECK(number % 1000 != 0 || shmemx_poll() == 0);
    running--;
}

SCENARIO(order_and_sizes) {
    enum { CALLS = 25000 };
    static unsigned char buffer[LARGE + 4];
    first = shmemx_register(check_order, &first);
    second = shmemx_register(check_order, &second);
    for (long number = 0; number < CALLS; number++) {
        for (size_t i = 0; i < size_of(number); i++) buffer[i + 1] = byte_of(number, i, me);
        for (int pe = 0; pe < npes; pe++)
            shmemx_call(number / 3000 % 2 ? first : second, size_of(number) ? buffer + 1 : NULL, size_of(number), pe);
    }
    shmemx_drain();
    for (int pe = 0; pe < npes; pe++) CHECK(received[pe] == CALLS);
}

/* Far more than any window, all made by handlers. */
HANDLER(split) {
    long next[16] = {*(const long*)data - 1};
    count++;
    for (int child = 0; child < 2 && next[0] > 0; child++)
        shmemx_call(first, next, sizeof next, (int)((count + child) % npes));
}

SCENARIO(handlers_call_again) {
    first = shmemx_register(split, NULL);
    shmemx_call(first, &(long){16}, sizeof(long), 0);
    shmemx_drain();
    CHECK(sum_over_pes(count) == npes * 65535L);
}

/* No call of a later round may run before this PE has left the drain. */
HANDLER(hop) {
    const long* state = data;
    CHECK(state[0] == flag);
    if (state[1] == 0) count++;
    if (state[1] != 0) shmemx_call(first, (long[]){state[0], state[1] - 1}, 2 * sizeof(long), (me + 1) % npes);
}

SCENARIO(drains_keep_rounds_apart) {
    shmemx_drain();
    first = shmemx_register(hop, NULL);
    for (flag = 0; flag < 60; flag++) {
        shmemx_call(first, (long[]){flag, flag % 7}, 2 * sizeof(long), (me + 1) % npes);
        shmemx_drain();
        CHECK(count == flag + 1);
    }
}

HANDLER(tally) { count++; }

HANDLER(answer_by_put) { shmem_long_atomic_add(&flag, shmem_long_g(&received[0], from), from); }

SCENARIO(calls_leave_by_themselves) {
    CHECK(shmemx_poll() == 0);
    received[0] = 1;
    first = shmemx_register(answer_by_put, NULL);
    for (long round = 1; round <= 3; round++) {
        if (me == 0) {
            shmemx_call(first, NULL, 0, npes - 1);
            if (round == 2) shmem_long_wait_until(&flag, SHMEM_CMP_EQ, round);
            while (__atomic_load_n(&flag, __ATOMIC_ACQUIRE) != round) continue;
        } else if (me == npes - 1) {
            int ran = 0;
            while ((ran = shmemx_poll()) == 0) continue;
            CHECK(ran == 1);
        }
        shmem_barrier_all();
    }
}

SCENARIO(only_inside_the_routines) {
    first = shmemx_register(tally, NULL);
    shmemx_call(first, NULL, 0, (me + 1) % npes);
    shmem_barrier_all();
    usleep(20000);
    shmem_barrier_all();
    CHECK(count == 0);
    shmemx_drain();
    CHECK(count == 1);
}

SCENARIO(a_window_holds_the_sender_back) {
    static char kibibyte[1024];
    first = shmemx_register(tally, NULL);
    if (me == 0) {
        for (flag = 0; flag < 20000; __atomic_fetch_add(&flag, 1, __ATOMIC_RELAXED))
            shmemx_call(first, kibibyte, sizeof kibibyte, 1);
    } else if (me == 1) {
        usleep(100000);
        CHECK(shmem_long_atomic_fetch(&flag, 0) < 2000);
    }
    shmemx_drain();
    CHECK(count == (me == 1 ? 20000 : 0));
}

HANDLER(tally_slowly) {
    CHECK(running++ == 0);
    if (++count % 5000 == 0) shmem_long_g(&flag, (me + 1) % npes);
    running--;
}

static void call_from_iteration(size_t i, void* unused) {
    (void)unused;
    long filler[8] = {0};
    shmemx_call(first, filler, sizeof filler, (int)(i % npes));
    if (i % 3000 == 0) shmemx_poll();
}

static void* call_from_thread(void* unused) {
    shmemx_forall(10000L * npes, call_from_iteration, unused);
    return NULL;
}

THREADED_SCENARIO(from_loops_on_threads) {
    pthread_t thread;
    first = shmemx_register(tally_slowly, NULL);
    CHECK(pthread_create(&thread, NULL, call_from_thread, NULL) == 0);
    call_from_thread(NULL);
    while (pthread_tryjoin_np(thread, NULL) != 0) shmemx_poll();
    shmemx_drain();
    CHECK(count == 20000L * npes);
}

SCENARIO(after_a_second_init) {
    for (int cycle = 1; cycle <= 2; cycle++) {
        first = shmemx_register(tally, NULL);
        for (int i = 0; i < 100; i++) shmemx_call(first, NULL, 0, (me + 1) % npes);
        shmemx_drain();
        CHECK(count == 100L * cycle);
        shmem_finalize();
        shmem_init();
    }
}

static const size_t item_sizes[] = {1, 3, 4, 8, 12, 24, 40001};
static long items_seen[MOST_PES][sizeof item_sizes / sizeof *item_sizes], most_at_once;

static void check_items(const void* items, size_t number, int from, void* size) {
    const size_t bytes = *(const size_t*)size;
    long* seen = &items_seen[from][(const size_t*)size - item_sizes];
    CHECK(number >= 1 && (uintptr_t)items % 8 == 0);
    if ((long)number > most_at_once) most_at_once = (long)number;
    for (size_t k = 0; k < number; k++, ++*seen)
        for (size_t i = 0; i < bytes; i++)
            CHECK(((const unsigned char*)items)[k * bytes + i] == byte_of(*seen, i, from));
}

SCENARIO(items) {
    static unsigned char item[40001];
    for (size_t kind = 0; kind < sizeof item_sizes / sizeof *item_sizes; kind++) {
        const size_t bytes = item_sizes[kind];
        const long total = bytes > 100 ? 20 : 20000;
        first = shmemx_register_items(bytes, check_items, (void*)&item_sizes[kind]);
        for (long number = 0; number < total; number++) {
            for (size_t i = 0; i < bytes; i++) item[i] = byte_of(number, i, me);
            for (int pe = 0; pe < npes; pe++) shmemx_call(first, item, bytes, pe);
        }
        shmemx_drain();
        for (int pe = 0; pe < npes; pe++) CHECK(items_seen[pe][kind] == total);
    }
    CHECK(most_at_once > 1);
}

HANDLER(pass_down) { me == 0 ? (void)count++ : shmemx_call(first, data, bytes, me - 1); }

/* 160 MiB go down the line of PEs, the first of which is busy. */
SCENARIO(forwarding_holds_the_sender_back) {
    enum { CALLS = 40000 };
    static char page[4096];
    first = shmemx_register(pass_down, NULL);
    for (; me == npes - 1 && flag < CALLS; __atomic_fetch_add(&flag, 1, __ATOMIC_RELAXED))
        shmemx_call(first, page, sizeof page, me - 1);
    if (me == 0) {
        usleep(500000);
        CHECK(shmem_long_atomic_fetch(&flag, npes - 1) < 1000L * npes);
    }
    shmemx_drain();
    CHECK(count == (me == 0 ? CALLS : 0));
}

HANDLER(set_flag) { shmem_long_atomic_inc(&flag, from); }

HANDLER(ask_and_wait) {
    const long before = shmem_long_atomic_fetch(&flag, me);
    usleep(2000 * *(const int*)data);
    shmemx_call(second, NULL, 0, from);
    shmem_long_wait_until(&flag, SHMEM_CMP_GT, before);
}

HANDLER(pass_on_late) { usleep(2000 * *(const int*)data), shmemx_call(first, data, bytes, 1); }

/* The sleeps let the question come at different stages of the other PEs' drain. */
SCENARIO(a_handler_waits_for_one_in_a_drain) {
    first = shmemx_register(ask_and_wait, NULL);
    second = shmemx_register(set_flag, NULL);
    const shmemx_handler_t start = shmemx_register(pass_on_late, NULL);
    for (int round = 0; round < 12; round++) {
        if (me == round % npes) shmemx_call(start, &(int){round % 4}, sizeof(int), 0);
        shmemx_drain();
        CHECK(flag == (me == 1 ? round + 1 : 0));
        shmem_sync_all();
    }
}

enum { MANY_CALLS = 200000 };
HANDLER(tally_and_tell) {
    if (++count == MANY_CALLS) shmem_long_atomic_set(&flag, 1, from);
}
HANDLER(wait_for_flag) {
    __atomic_store_n(&running, 1, __ATOMIC_RELEASE), shmem_long_wait_until(&flag, SHMEM_CMP_EQ, 1);
}

static void* poll_until_running(void* unused) {
    while (!__atomic_load_n(&running, __ATOMIC_ACQUIRE)) shmemx_poll();
    return unused;
}

THREADED_SCENARIO(credit_passes_a_waiting_handler) {
    first = shmemx_register(tally_and_tell, NULL);
    second = shmemx_register(wait_for_flag, NULL);
    if (me == 1) shmemx_call(second, NULL, 0, 0);
    if (me == 0) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, poll_until_running, NULL) == 0);
        while (!__atomic_load_n(&running, __ATOMIC_ACQUIRE)) usleep(100);
        for (long i = 0; i < MANY_CALLS; i++) shmemx_call(first, &i, sizeof i, 1);
        pthread_join(thread, NULL);
    }
    shmemx_drain();
    CHECK(count == (me == 1 ? MANY_CALLS : 0));
}

static long lock;

HANDLER(tally_under_lock) {
    if (++count % 50 == 0) shmem_set_lock(&lock), shmem_clear_lock(&lock);
}

static void lock_or_call(size_t i, void* unused) {
    static char page[4096];
    static long calls;
    if (i % 20 == 0) {
        shmem_set_lock(&lock);
        CHECK(!shmem_long_test(&flag, SHMEM_CMP_EQ, 1)); /* lets the others run */
        shmem_clear_lock(&lock);
    }
    const long before = calls;
    shmemx_call(first, page, sizeof page, (me + 1) % npes);
    CHECK(calls++ == before && unused == NULL);
}

SCENARIO(handlers_want_a_lock_that_an_iteration_holds) {
    first = shmemx_register(tally_under_lock, NULL);
    shmemx_forall(3000, lock_or_call, NULL);
    shmemx_drain();
    CHECK(count == 3000);
}

HANDLER(wait_for_last_iteration) {
    if (count++ == 0) shmem_long_wait_until(&flag, SHMEM_CMP_EQ, 1);
}

/* With a suspended handler, no call runs until the iterations have sent all of their 12 MiB. */
static void poll_and_flood(size_t i, void* unused) {
    static char page[4096];
    if (i == 0) shmemx_call(first, unused, 0, me);
    while (i == 0 && count == 0) shmemx_poll();
    while (i == 1 && count == 0) shmem_long_test(&flag, SHMEM_CMP_EQ, 1);
    for (int call = 0; i == 1 && call < 3000; call++) shmemx_call(first, page, sizeof page, (me + 1) % npes);
    if (i == 1) flag = 1;
}

SCENARIO(a_flood_beside_a_suspended_handler) {
    first = shmemx_register(wait_for_last_iteration, NULL);
    shmemx_forall(2, poll_and_flood, NULL);
    shmemx_drain();
    CHECK(count == 3001);
}

static void* block;
static void clean_up(void) { shmem_free(block), shmem_finalize(), puts("cleaned up"); }
HANDLER(quit) { exit(0); }

/* Each PE has a second call left. */
static void quit_everywhere(void) {
    block = shmem_malloc(8);
    atexit(clean_up);
    first = shmemx_register(quit, NULL);
    if (me == 0) usleep(20000);
    for (int copy = 0; copy < 2; copy++) shmemx_call(first, NULL, 0, (me + 1) % npes);
}

SCENARIO(exit_in_a_poll) {
    for (quit_everywhere();;) shmemx_poll();
}
SCENARIO(exit_in_a_drain) { quit_everywhere(), shmemx_drain(), CHECK(0); }
