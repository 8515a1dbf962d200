// The heap takes the memory that the program uses, and no more.
#include <sys/mman.h>

#include "usage.h"

static const size_t large = 96 * MIB;

static char* filled(size_t bytes) {
    char* block = shmem_malloc(bytes);
    CHECK(block);
    return memset(block, 1, bytes);
}

static void exchange_at(char* byte, shmem_ctx_t context, int right) {
    shmem_barrier_all();
    shmem_ctx_char_p(context, byte, (char)(me + 5), right);
    shmem_ctx_quiet(context);
    shmem_barrier_all();
    CHECK(*byte == LEFT + 5);
}

SCENARIO(mapped_as_it_grows) {
    CHECK(mapped("shmem-", "Size:") < 64 * MIB);
    shmem_team_t reversed;
    shmem_ctx_t context;
    CHECK(shmem_team_split_strided(SHMEM_TEAM_WORLD, npes - 1, -1, npes, NULL, 0, &reversed) == 0);
    CHECK(shmem_team_create_ctx(reversed, 0, &context) == 0);
    for (size_t size = MIB; size <= 512 * MIB; size *= 8) {
        char* block = shmem_malloc(size);
        shmem_char_p(&block[size - 2], 1, RIGHT);  // at once, as the neighbour may still be in shmem_malloc
        exchange_at(&block[size - 1], context, npes - 1 - RIGHT);
        CHECK(block[size - 2] == 1 && mapped("shmem-heap", "Size:") <= npes * (size + 128 * MIB));
        shmem_free(block);
    }
    CHECK(mapped("shmem-heap", "Size:") <= 128 * MIB * npes);
}

SCENARIO(locked_in_memory) {
    CHECK(mapped("shmem-", "Size:") < 64 * MIB);  // or the next call would use up the machine
    if (mlockall(MCL_CURRENT) != 0) puts("not allowed"), shmem_global_exit(0);
    shmem_free(filled(large));
    const char* zeros = shmem_calloc(large, 1);
    CHECK(!memchr(zeros, 1, large) && mapped("shmem-", "Rss:") < 256 * MIB * npes);
}

SCENARIO(freed) {
    char* before = filled(3 * MIB + 5);
    char* block = filled(large);
    char* after = filled(3 * MIB);
    shmem_free(block);
    CHECK(resident_heap() < 16 * MIB);
    CHECK(!memchr(before, 0, 3 * MIB + 5) && !memchr(after, 0, 3 * MIB));
    exchange_at((char*)shmem_malloc(large) + large / 2, SHMEM_CTX_DEFAULT, RIGHT);
}

SCENARIO(shrunk) {
    char* block = shmem_realloc(filled(large), 5 * MIB + 1);
    CHECK(resident_heap() < 16 * MIB && !memchr(block, 0, 5 * MIB + 1));
}

SCENARIO(freed_in_small_blocks) {
    enum { COUNT = 1200 };
    static char* blocks[COUNT];
    for (int i = 0; i < COUNT; i++) blocks[i] = filled(large / COUNT);
    for (int i = 0; i < COUNT; i++) shmem_free(blocks[i * 7 % COUNT]);
    CHECK(resident_heap() < 40 * MIB);
}

// The mark survives only if the pages do.
SCENARIO(kept_for_a_loop_and_then_freed) {
    int survivals = 0;
    for (int round = 0; round < 10; round++) {
        char* block = shmem_malloc(large);
        survivals += block[large / 2] == 1;
        block[large / 2] = 1;
        shmem_free(block);
    }
    CHECK(survivals >= 5);
    shmem_free(filled(large));
    EVENTUALLY(resident_heap() < 16 * MIB);
}

SCENARIO(untouched) {
    shmem_free(filled(8 * MIB));
    shmem_free(shmem_calloc(large, 1));
    char* block = shmem_calloc(large, 1);
    const size_t marks[] = {0, 4095, 20 * MIB + 1, large - 1};
    for (int i = 0; i < 4; i++) block[marks[i]] = 7;
    CHECK(shmem_malloc(large / 2));
    char* stale = filled(20 * MIB);  // where the block will go
    shmem_free(stale);
    char* moved = shmem_realloc(block, large + MIB);
    CHECK(moved != block && resident_heap() < 48 * MIB);
    for (int i = 0; i < 4; i++) CHECK(moved[marks[i]] == 7);
    CHECK(!memchr(moved, 1, 24 * MIB));
}

// Each block holds its own number in a few places and zeros elsewhere, whatever happens to the others.
SCENARIO(random_calls) {
    enum { BLOCKS = 12, MARKS = 5 };
    char* blocks[BLOCKS] = {NULL};
    size_t sizes[BLOCKS] = {0};
    unsigned seed = 1;
    for (int step = 0; step < 600; step++) {
        const int i = rand_r(&seed) % BLOCKS;
        const size_t size = 64 + (size_t)rand_r(&seed) % ((size_t)1 << (14 + rand_r(&seed) % 13));
        char* block = blocks[i];
        if (block && rand_r(&seed) % 2) blocks[i] = block = shmem_realloc(block, size > sizes[i] ? size : sizes[i]);
        for (size_t mark = 0; block && mark < MARKS; mark++) {
            const size_t at = (sizes[i] - 2) * mark / (MARKS - 1);
            CHECK(block[at] == i + 1 && block[at + 1] == 0);
            block[at + 1] = -1;
        }
        shmem_free(block);
        blocks[i] = block = shmem_calloc(sizes[i] = size, 1);
        if (size < MIB) CHECK(block[0] == 0 && memcmp(block, block + 1, size - 1) == 0);
        shmem_barrier_all();
        for (size_t mark = 0; mark < MARKS; mark++)
            shmem_char_p(&block[(size - 2) * mark / (MARKS - 1)], (char)(i + 1), RIGHT);
        shmem_barrier_all();
    }
}

static int kernel_gives_huge_pages(void) {
    enum { COLLAPSE = 25 };
    char* block = shmem_align(2 * MIB, MIB);
    block[0] = 1;
    return madvise(block, 2 * MIB, COLLAPSE) == 0 && *(volatile char*)block &&
           mapped("shmem-heap", "ShmemPmdMapped:") != 0;
}

static size_t huge_after_reading(const volatile char* block, size_t size) {
    for (size_t at = 0; at < size; at += MIB) (void)block[at];
    return mapped("shmem-heap", "ShmemPmdMapped:");
}

SCENARIO(huge_where_filled) {
    if (!kernel_gives_huge_pages()) puts("not allowed"), shmem_global_exit(0);
    char* sparse = shmem_malloc(4 * large);
    for (size_t at = 0; at < 4 * large; at += 256 * KIB) sparse[at] = 1;
    char* dense = filled(32 * MIB);
    EVENTUALLY(huge_after_reading(dense, 32 * MIB) >= 24 * MIB);
    CHECK(!memchr(dense, 0, 32 * MIB) && resident_heap() < 64 * MIB);
}

THREADED_SCENARIO(threads_with_many_psyncs) {
    enum { COUNT = 5000, WORDS = SHMEM_REDUCE_SYNC_SIZE };
    static long mine, sum, work[SHMEM_REDUCE_MIN_WRKDATA_SIZE], parts[64], gathered[64];
    long* syncs = shmem_calloc(COUNT, sizeof(long) * WORDS);
    for (long i = 0; i < 2 * COUNT; i++) {
        // PE 0 has groups that the others lack, so they drop theirs at different times.
        if (me == 0 && i % 3 == 0) shmem_barrier(0, 0, 1, syncs + i % COUNT * WORDS);
        long* sync = syncs + (i % 2 ? i / 2 : i % 300) * WORDS;
        mine = parts[0] = parts[1] = parts[2] = i + me;
        shmem_long_sum_to_all(&sum, &mine, 1, 0, 0, npes, work, sync);
        CHECK(sum == i * npes + npes * (npes - 1) / 2);
        if (i % 7 != 0) continue;
        shmem_alltoall64(gathered, parts, 1, 0, 0, npes, sync);
        CHECK(gathered[RIGHT] == i + RIGHT);
    }
    CHECK(mapped("shmem-table", "Rss:") < 12 * MIB);
}

THREADED_SCENARIO(threads_with_psyncs_on_the_stack) {
    static long mine, sum, work[SHMEM_REDUCE_MIN_WRKDATA_SIZE];
    long syncs[4][SHMEM_REDUCE_SYNC_SIZE] = {{0}};
    for (int i = 0; i < 8; i++) {
        if (me == 1) usleep(5000);
        mine = i;
        shmem_long_sum_to_all(&sum, &mine, 1, 0, 0, npes, work, syncs[i % 4]);
        CHECK(sum == i * npes);
    }
}

SCENARIO(many_locks) {
    enum { COUNT = 3000 };
    long* locks = shmem_calloc(COUNT, sizeof *locks);
    for (int i = me; i < COUNT; i += npes) shmem_set_lock(&locks[i]);
    shmem_barrier_all();
    for (int i = RIGHT; i < COUNT; i += 50 * npes) CHECK(shmem_test_lock(&locks[i]) == 1);
    shmem_barrier_all();
    for (int i = 0; i < COUNT; i++) {
        if (i * 7 % COUNT % npes == me) shmem_clear_lock(&locks[i * 7 % COUNT]);
    }
    shmem_barrier_all();
    for (int i = RIGHT; i < COUNT; i += 50 * npes) CHECK(shmem_test_lock(&locks[i]) == 0);
}

// The neighbours' table grows under them, too.
SCENARIO(many_teams_and_contexts) {
    enum { COUNT = 2000 };
    static shmem_team_t teams[COUNT];
    static long word;
    for (int i = 0; i < COUNT; i++) {
        shmem_ctx_t context;
        CHECK(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, npes, NULL, 0, &teams[i]) == 0);
        CHECK(shmem_team_create_ctx(teams[i], 0, &context) == 0);
        shmem_ctx_long_atomic_inc(context, &word, RIGHT);
        if (i % 2) shmem_ctx_destroy(context);
    }
    CHECK(shmem_team_sync(teams[COUNT - 1]) == 0 && mapped("shmem-table", "Size:") < 32 * KIB * COUNT);
    for (int i = 0; i < COUNT; i++) shmem_team_destroy(teams[i]);
    shmem_barrier_all();
    CHECK(word == COUNT);
}
