// What completes an operation, and what orders two. On 2 PEs.
//
// A value that is read after a meeting proves nothing, since the meeting's message follows it on the same connection.
// So PE 1 is stopped for a moment, and PE 0 looks into its memory, behind the library's back, when a call has returned.
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/uio.h>

#include "support.h"

enum { LARGE = 1 << 20, STOP_US = 40000 };  // LARGE counts longs

typedef struct {
    long pid;
    long* address;
} Whereabouts;

static long global_word;
static long* block;
static Whereabouts target;
static long value;

static void* resume_target(void* unused) {
    usleep(STOP_US);
    CHECK(kill((pid_t)target.pid, SIGCONT) == 0);
    return unused;
}

static long peek(size_t index) {
    long seen = 0;
    const struct iovec here = {&seen, sizeof seen};
    const struct iovec there = {target.address + index, sizeof seen};
    CHECK(process_vm_readv((pid_t)target.pid, &here, 1, &there, 1, 0) == sizeof seen);
    return seen;
}

static void by_quiet(shmem_ctx_t ctx) { shmem_ctx_quiet(ctx); }
static void by_quiet_of_one_pe(shmem_ctx_t ctx) { shmem_ctx_pe_quiet(ctx, (const int[]){1}, 1); }
static void by_destroying(shmem_ctx_t ctx) { shmem_ctx_destroy(ctx); }
static void by_plain_quiet(shmem_ctx_t ctx) { (void)ctx, shmem_quiet(); }

static void by_barrier_of_one(shmem_ctx_t ctx) {
    static long sync_words[SHMEM_BARRIER_SYNC_SIZE];
    (void)ctx, shmem_barrier(0, 0, 1, sync_words);
}

// Each kind of operation has its own way to completion. One that follows a fence may not even have left.
static void start_operation(shmem_ctx_t ctx, int kind) {
    block[0] = block[LARGE - 1] = ++value;
    if (kind == 3) shmem_ctx_long_atomic_set(ctx, &block[1], value, 1), shmem_ctx_fence(ctx);
    if (kind == 0 || kind == 3) shmem_ctx_long_p(ctx, &block[LARGE - 1], value, 1);
    if (kind == 1) shmem_ctx_long_atomic_set(ctx, &block[LARGE - 1], value, 1);
    if (kind == 2) shmem_ctx_long_put_nbi(ctx, block, block, LARGE, 1);
}

static void check_completes(void (*complete)(shmem_ctx_t), int on_own_context) {
    for (int kind = 0; kind < 4; kind++) {
        shmem_ctx_t ctx = SHMEM_CTX_DEFAULT;
        if (on_own_context) CHECK(shmem_ctx_create(0, &ctx) == 0);
        shmem_ctx_long_g(ctx, &block[0], 1), shmem_ctx_long_g(ctx, &block[LARGE - 1], 1);  // to connect
        pthread_t waker;
        CHECK(kill((pid_t)target.pid, SIGSTOP) == 0);
        usleep(STOP_US / 4);
        CHECK(pthread_create(&waker, NULL, resume_target, NULL) == 0);
        start_operation(ctx, kind);
        complete(ctx);
        CHECK(peek(LARGE - 1) == value);
        CHECK(pthread_join(waker, NULL) == 0);
        if (on_own_context && complete != by_destroying) shmem_ctx_destroy(ctx);
    }
}

// The data of a large get arrives well after the messages that were sent behind its request.
static void check_collectives_complete(void) {
    long* fetched = calloc(LARGE, sizeof *fetched);
    static long lock;
    for (long way = 1; way <= 4; way++) {
        shmem_team_t team = SHMEM_TEAM_INVALID;
        shmem_ctx_t ctx = SHMEM_CTX_DEFAULT;
        if (way == 3) CHECK(shmem_team_create_ctx(team = reversed_world(), 0, &ctx) == 0);
        if (way == 4 && me == 0) shmem_set_lock(&lock);
        block[LARGE - 1] = -way;
        shmem_barrier_all();
        if (me == 0) shmem_ctx_long_get_nbi(ctx, fetched, block, LARGE, way == 3 ? 0 : 1);
        void* spare = way == 2 ? shmem_malloc(1) : NULL;
        if (way == 1) shmem_barrier_all();
        if (way == 3) shmem_team_destroy(team);
        if (way == 4 && me == 0) shmem_clear_lock(&lock);
        CHECK(me != 0 || fetched[LARGE - 1] == -way);
        shmem_free(spare);
        shmem_barrier_all();
    }
    free(fetched);
}

// What follows the fence is quicker than what precedes it, or takes another channel.
static void check_fence_orders(void) {
    long* source = calloc(LARGE, sizeof *source);
    for (long round = 1; round <= 12; round++) {
        long* data = round % 4 == 3 ? &global_word : &block[LARGE - 1];
        if (me == 0) {
            source[LARGE - 1] = round;
            if (round % 4 < 2) shmem_long_put_nbi(block + 1, source + 1, LARGE - 1, 1);
            if (round % 4 >= 2) shmem_long_p(data, round, 1);
            shmem_fence();
            source[0] = round;
            if (round % 4 == 0) shmem_long_put_nbi(block, source, LARGE / 16, 1);
            if (round % 4 != 0) shmem_long_atomic_set(block, round, 1);
        } else {
            shmem_long_wait_until(block, SHMEM_CMP_EQ, round);
            CHECK(*(volatile long*)data == round);
        }
        shmem_barrier_all();
    }
    free(source);
}

static void check_signal_follows_put(void) {
    uint64_t* signal = symmetric_zeros(sizeof *signal);
    for (long round = 1; round <= 6; round++) {
        long* data = round % 2 == 0 ? &global_word : block;
        const long value_of_round = 100 + round;
        if (me == 0) shmem_long_put_signal(data, &value_of_round, 1, signal, round, SHMEM_SIGNAL_SET, 1);
        if (me == 1) shmem_signal_wait_until(signal, SHMEM_CMP_EQ, round);
        CHECK(me == 0 || *(volatile long*)data == value_of_round);
        if (me == 0) usleep(2000);  // a wait would send the batch
        shmem_barrier_all();
    }
    shmem_free(signal);
}

// More than the specification asks, and the one way in which two native operations on one connection change places.
static void check_fence_holds_back_native_put(void) {
    const char* batches = getenv("SHMEM_BATCH");
    if (batches == NULL || strcmp(batches, "off") != 0) return;
    long* fetched = calloc(LARGE, sizeof *fetched);
    block[LARGE - 1] = 1;
    shmem_barrier_all();
    if (me == 0) {
        shmem_long_get_nbi(fetched, block, LARGE, 1);
        shmem_fence();
        shmem_long_p(&block[LARGE - 1], 2, 1);
    }
    shmem_barrier_all();
    CHECK(me == 0 ? fetched[LARGE - 1] == 1 : block[LARGE - 1] == 2);
    free(fetched);
}

int main(void) {
    static Whereabouts own;
    shmem_init();
    find_neighbours();
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    block = symmetric_zeros(LARGE * sizeof *block);
    own = (Whereabouts){getpid(), block};
    check_fence_orders();
    check_signal_follows_put();
    check_fence_holds_back_native_put();
    check_collectives_complete();
    if (me == 0) {
        shmem_getmem(&target, &own, sizeof own, 1);
        check_completes(by_plain_quiet, 0);
        check_completes(by_barrier_of_one, 0);
        check_completes(by_quiet, 1);
        check_completes(by_quiet_of_one_pe, 1);
        check_completes(by_destroying, 1);
    }
    shmem_barrier_all();
    shmem_finalize();
    return 0;
}
