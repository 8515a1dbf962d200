// SHMEM_THREAD_MULTIPLE: threads that communicate, make contexts and teams, and run collectives, all at once.
#include <pthread.h>

#include "support.h"

enum { THREADS = 3, ROUNDS = 12, LARGE = 5000 };

typedef struct {
    int index;
    shmem_team_t team;
    long source[LARGE], dest[LARGE], inbox[LARGE];
    uint64_t signal;
    long lock, guarded, unfinished;
} Work;

static Work* works;
static shmem_ctx_t shared_ctx;
static long counter;

static void on_threads(void* (*function)(void*)) {
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) CHECK(pthread_create(&threads[i], NULL, function, &works[i]) == 0);
    for (int i = 0; i < THREADS; i++) CHECK(pthread_join(threads[i], NULL) == 0);
}

static void run_collectives(Work* work, shmem_team_t team, int round) {
    const size_t count = round % 3 ? 2 : LARGE;
    const long salt = 1000L * work->index + round;
    for (size_t i = 0; i < count; i++) work->source[i] = salt + (long)i + me;
    CHECK(shmem_long_sum_reduce(team, work->dest, work->source, count) == 0);
    for (size_t i = 0; i < count; i++) CHECK(work->dest[i] == (salt + (long)i) * npes + npes * (npes - 1) / 2);

    const int root = round % npes;
    const int root_pe = shmem_team_translate_pe(team, root, SHMEM_TEAM_WORLD);
    CHECK(shmem_long_broadcast(team, work->dest, work->source, count, root) == 0);
    for (size_t i = 0; i < count; i++) CHECK(work->dest[i] == salt + (long)i + root_pe);
}

static void exchange(Work* work, shmem_ctx_t ctx, int round) {
    const size_t bytes = round % 4 ? 24 : sizeof work->inbox;
    const uint64_t salt = mix(work->index * ROUNDS + round);
    fill_pattern(work->source, bytes, salt + me);
    shmem_ctx_putmem_signal(ctx, work->inbox, work->source, bytes, &work->signal, 1, SHMEM_SIGNAL_ADD, right);
    CHECK(shmem_signal_wait_until(&work->signal, SHMEM_CMP_GT, round) == (uint64_t)round + 1);
    CHECK(has_pattern(work->inbox, bytes, salt + left));
    shmem_ctx_quiet(ctx);
    shmem_ctx_getmem_nbi(ctx, work->dest, work->inbox, bytes, right);
    shmem_ctx_quiet(ctx);
    CHECK(has_pattern(work->dest, bytes, salt + me));
}

static void* do_everything(void* argument) {
    Work* work = argument;
    for (int round = 0; round < ROUNDS; round++) {
        shmem_ctx_t own;
        CHECK(shmem_ctx_create(round % 2 ? SHMEM_CTX_PRIVATE : SHMEM_CTX_SERIALIZED, &own) == 0);
        const shmem_ctx_t contexts[] = {own, shared_ctx, SHMEM_CTX_DEFAULT};
        for (int i = 0; i < 30; i++) shmem_ctx_long_atomic_inc(contexts[i % 3], &counter, (me + i) % npes);
        exchange(work, contexts[round % 3], round);
        shmem_ctx_destroy(own);

        shmem_set_lock(&work->lock);
        shmem_long_p(&work->guarded, shmem_long_g(&work->guarded, 0) + 1, 0);
        shmem_clear_lock(&work->lock);

        run_collectives(work, work->team, round);
        shmem_team_t child;
        CHECK(shmem_team_split_strided(work->team, npes - 1, -1, npes, NULL, 0, &child) == 0);
        run_collectives(work, child, round + 1);
        shmem_team_destroy(child);
    }
    // The world's own collectives too may come from any thread.
    if (work->index == me % THREADS) shmem_free(symmetric_zeros(64));
    shmem_long_p(&work->unfinished, me + 1, right);
    return NULL;
}

// Each PE enters the teams in another order, which ends only if a blocked thread holds up no other.
static void* block_in_turn(void* argument) {
    Work* work = argument;
    static long turn;
    const int place = (work->index + me) % THREADS;
    shmem_long_wait_until(&turn, SHMEM_CMP_EQ, place);
    shmem_long_atomic_inc(&turn, me);
    CHECK(shmem_team_sync(work->team) == 0);
    return NULL;
}

int main(void) {
    int provided = 0;
    CHECK(shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided) == 0 && provided == SHMEM_THREAD_MULTIPLE);
    find_neighbours();
    CHECK(shmem_ctx_create(0, &shared_ctx) == 0);
    works = symmetric_zeros(THREADS * sizeof *works);
    for (int i = 0; i < THREADS; i++) {
        works[i].index = i;
        works[i].team = reversed_world();
    }

    on_threads(do_everything);
    // A quiet completes what other threads began.
    shmem_quiet();
    shmem_ctx_quiet(shared_ctx);
    shmem_sync_all();
    CHECK(counter == 30L * THREADS * ROUNDS);
    for (int i = 0; i < THREADS; i++) {
        CHECK(works[i].unfinished == left + 1 && works[i].guarded == (me == 0 ? npes * ROUNDS : 0));
    }

    on_threads(block_in_turn);
    shmem_finalize();
    return 0;
}
