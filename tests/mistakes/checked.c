/* What only SHMEM_CHECK objects to, and the warnings. */
#include <pthread.h>

#include "scenario.h"

static long word, lock, words[32];

static long* block_of(size_t bytes) {
    long* block = shmem_calloc(bytes, 1);
    CHECK(block);
    TELL_ADDRESS(block);
    return block;
}

/* Keeps the heap in use beyond the block, as it is in a real program. */
static long* block_with_neighbour(size_t bytes) {
    long* block = block_of(bytes);
    CHECK(shmem_malloc(4096));
    return block;
}

SCENARIO(put_overrun) {
    long* block = block_with_neighbour(100);
    PE_1(shmem_putmem(block, words, 104, 0));
}

SCENARIO(get_overrun) {
    long* block = block_with_neighbour(128);
    PE_1(shmem_long_get(words, block, 17, 0));
}

SCENARIO(overrun_of_last_block) {
    long* block = block_of(4096);
    static char bytes[4100];
    PE_1(shmem_putmem(block, bytes, sizeof bytes, 0));
}

SCENARIO(strided_overrun) {
    long* block = block_with_neighbour(128);
    PE_1(shmem_long_iput(block, words, 8, 1, 3, 0));
}

SCENARIO(collective_overrun) {
    long* block = block_with_neighbour(16);
    EVERY_PE(shmem_long_fcollect(SHMEM_TEAM_WORLD, block, words, 1));
}

SCENARIO(put_after_free) {
    long* block = block_with_neighbour(64);
    shmem_free(block);
    PE_1(shmem_long_p(block, 1, 0));
}

SCENARIO(atomic_after_free) {
    long* block = block_with_neighbour(64);
    shmem_free(block);
    PE_1(shmem_long_atomic_inc(block, 0));
}

static void* borrow(void* context) {
    PE_1(shmem_ctx_long_p(context, &word, 1, 0));
    return NULL;
}

THREADED_SCENARIO(private_context_in_other_thread) {
    shmem_ctx_t context;
    pthread_t thread;
    CHECK(shmem_ctx_create(SHMEM_CTX_PRIVATE, &context) == 0);
    CHECK(pthread_create(&thread, NULL, borrow, context) == 0 && pthread_join(thread, NULL) == 0);
    shmem_ctx_destroy(context);
}

SCENARIO(leftovers) {
    shmem_ctx_t context;
    shmem_team_t team;
    void* block = shmem_malloc(8);
    shmem_free(shmem_malloc(4321));
    MARK("block", block = shmem_realloc(block, 1234));
    MARK("context", shmem_ctx_create(0, &context));
    MARK("team", shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, npes, NULL, 0, &team));
    if (me == 1) MARK("lock", shmem_set_lock(&lock));
}

SCENARIO(many_leftovers) {
    for (int i = 0; i < 150; i++) shmem_malloc(8), shmem_malloc(8);
}

SCENARIO(tidy) {
    shmem_ctx_t context;
    shmem_team_t team;
    long* block = shmem_realloc(block_of(8), 100);
    CHECK(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, npes, NULL, 0, &team) == 0);
    CHECK(shmem_team_create_ctx(team, SHMEM_CTX_PRIVATE, &context) == 0);
    shmem_set_lock(&lock);
    shmem_ctx_putmem(context, block, words, 100, 0);
    shmem_ctx_putmem(context, (char*)block + 100, NULL, 0, 0);
    shmem_ctx_long_iput(context, block, words, 11, 1, 2, 0);
    shmem_ctx_destroy(context);
    shmem_clear_lock(&lock);
    shmem_barrier_all();
    shmem_long_collect(team, block, words, me);
    shmem_team_destroy(team);
    shmem_free(block);
}

SCENARIO(heap_too_small) {
    CHECK(shmem_malloc(30000000) == NULL);
    CHECK(shmem_malloc(40000000) == NULL);
    void* small = shmem_malloc(1000);
    CHECK(small);
    shmem_free(small);
}

SCENARIO(beyond_all_memory) { CHECK(shmem_malloc((size_t)1 << 60) == NULL); }

/* Wrong by the letter, but real programs do these. */
SCENARIO(free_of_aligned_pointer) {
    char* block = shmem_malloc(256);
    for (int recorded = 0; recorded <= 64; recorded += 64) {
        ((char**)(block + 64))[-1] = block + recorded;
        shmem_free(block + 64);
        CHECK(shmem_malloc(256) == block);
    }
}

SCENARIO(tolerated) {
    static long barrier_sync[SHMEM_BARRIER_SYNC_SIZE], work[SHMEM_REDUCE_MIN_WRKDATA_SIZE + 1];
    word = me + 7;
    shmem_barrier_all();
    shmem_long_broadcast(SHMEM_TEAM_WORLD, &word, &word, 1, 1);
    CHECK(word == 8);

    long mine = 1, total = 0;
    shmem_long_sum_reduce(SHMEM_TEAM_WORLD, &total, &mine, 1);
    CHECK(total == npes);

    for (int i = 0; i < SHMEM_BARRIER_SYNC_SIZE; i++) barrier_sync[i] = SHMEM_SYNC_VALUE;
    shmem_barrier_all();
    shmem_long_sum_to_all(words, &word, 1, 0, 0, npes, work, barrier_sync);
    CHECK(words[0] == 8L * npes);

    long* block = block_of(64);
    const long pair[2] = {5, 6};
    shmem_put128(block + 1, pair, 1, (me + 1) % npes);
    shmem_barrier_all();
    CHECK(block[1] == 5 && block[2] == 6);
    shmem_free(block);

    shmem_team_t team;
    shmem_team_split_strided(SHMEM_TEAM_WORLD, npes, 1, 0, NULL, 0, &team);
    CHECK(team == SHMEM_TEAM_INVALID);
}
