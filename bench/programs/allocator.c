// The symmetric allocator with 100,000 live blocks of 16 to 1,024 bytes, in nanoseconds per block:
// allocating them all, replacing a random one by another of a new size, and freeing them all in random order.
#include "measure.h"

enum { BLOCKS = 100000, MAX_WORDS = 128 };

typedef struct {
    long* words;
    size_t count;
} Block;

static Block* blocks;
static uint64_t random_state = 1;  // the same on every PE

static size_t random_below(size_t bound) {
    random_state = next_random(random_state);
    return (size_t)(((random_state >> 32) * bound) >> 32);
}

static void allocate(Block* block) {
    block->count = 2 + random_below(MAX_WORDS - 1);
    block->words = shmem_malloc(block->count * sizeof(long));
    check(block->words != NULL, "allocation");
}

static void fill(long n) {
    for (long i = 0; i < n; i++) allocate(&blocks[i]);
}

static void replace(long n) {
    for (long i = 0; i < n; i++) {
        Block* block = &blocks[random_below(BLOCKS)];
        shmem_free(block->words);
        allocate(block);
    }
}

static void drain(long n) {
    for (long i = 0; i < n; i++) shmem_free(blocks[i].words);
}

static void shuffle(void) {
    for (size_t i = BLOCKS - 1; i > 0; i--) {
        size_t j = random_below(i + 1);
        Block moved = blocks[i];
        blocks[i] = blocks[j], blocks[j] = moved;
    }
}

// No two blocks overlap, and a sample of them is at the same place on the next PE.
static void verify_blocks(void) {
    for (long i = 0; i < BLOCKS; i++)
        for (size_t j = 0; j < blocks[i].count; j++) blocks[i].words[j] = i * npes + me;
    shmem_barrier_all();
    for (long i = 0; i < BLOCKS; i++)
        for (size_t j = 0; j < blocks[i].count; j++) check(blocks[i].words[j] == i * npes + me, "blocks' extents");
    int next = (me + 1) % npes;
    for (long i = 0; i < BLOCKS; i += 997)
        check(shmem_long_g(blocks[i].words, next) == i * npes + next, "blocks' symmetry");
    shmem_barrier_all();
}

int main(int argc, char** argv) {
    (void)argc;
    start_benchmark(argv);
    blocks = private_array(BLOCKS, sizeof *blocks);

    double ns = timed((Benchmark){NULL, fill, NULL}, BLOCKS) / BLOCKS;
    verify_blocks();
    report("fill", ns);

    ns = measure((Benchmark){NULL, replace, NULL});
    verify_blocks();
    report("replace", ns);

    report("drain", timed((Benchmark){shuffle, drain, NULL}, BLOCKS) / BLOCKS);

    free(blocks);
    shmem_finalize();
    return 0;
}
