// Collectives over all PEs, by size, in nanoseconds per call. The size is that of one block: what a PE contributes, or
// for alltoall what it sends to each PE.
//
// The last element of a block carries the number of the call and is checked every time; the others are checked after
// the row. Calls alternate between two destinations, so that they need no barrier between them.
#include "measure.h"

enum { MAX_BYTES = 4 << 20, MAX_COUNT = MAX_BYTES / sizeof(double) };

typedef struct {
    const char* name;
    void (*run)(long n);
    double (*expected)(int block, size_t i);
    int sends_block_per_pe, receives_block_per_pe;
} Collective;

static double *source, *dest[2], *work[2];
static long* sync_words[2];
static size_t count;

static double element(int pe, size_t i) { return (double)i * npes + pe + 1; }

static size_t last_of(int block) { return (size_t)(block + 1) * count - 1; }

// Nothing holds a root back, so 1.4 needs the barrier before a buffer is used again. It is part of the figure.
static void broadcast(long n) {
    for (long i = 0; i < n; i++) {
        source[count - 1] = (double)i;
        shmem_broadcast64(dest[i & 1], source, count, 0, 0, 0, npes, sync_words[i & 1]);
        check(me == 0 || dest[i & 1][count - 1] == (double)i, "broadcast");
        shmem_barrier_all();
    }
}

static double after_broadcast(int block, size_t i) { return me == 0 ? 0 : element(block, i); }

static void reduce(long n) {
    for (long i = 0; i < n; i++) {
        source[count - 1] = (double)i;
        shmem_double_sum_to_all(dest[i & 1], source, (int)count, 0, 0, npes, work[i & 1], sync_words[i & 1]);
        check(dest[i & 1][count - 1] == (double)i * npes, "reduce");
    }
}

static double after_reduce(int block, size_t i) { return (element(block, i) + element(npes - 1, i)) * npes / 2; }

static void fcollect(long n) {
    for (long i = 0; i < n; i++) {
        source[count - 1] = (double)(i + me);
        shmem_fcollect64(dest[i & 1], source, count, 0, 0, npes, sync_words[i & 1]);
        for (int pe = 0; pe < npes; pe++) check(dest[i & 1][last_of(pe)] == (double)(i + pe), "fcollect");
    }
}

static void alltoall(long n) {
    for (long i = 0; i < n; i++) {
        for (int pe = 0; pe < npes; pe++) source[last_of(pe)] = (double)(i + (long)me * npes + pe);
        shmem_alltoall64(dest[i & 1], source, count, 0, 0, npes, sync_words[i & 1]);
        for (int pe = 0; pe < npes; pe++)
            check(dest[i & 1][last_of(pe)] == (double)(i + (long)pe * npes + me), "alltoall");
    }
}

static double after_alltoall(int block, size_t i) { return element(block, (size_t)me * count + i); }

static void sweep(Collective collective) {
    int blocks_out = collective.sends_block_per_pe ? npes : 1;
    int blocks_in = collective.receives_block_per_pe ? npes : 1;
    for (count = 1; count <= MAX_COUNT; count *= 2) {
        char name[NAME_SIZE];
        name_by_size(name, collective.name, count * sizeof(double));
        if (!wanted(name)) continue;
        for (size_t i = 0; i < blocks_out * count; i++) source[i] = element(me, i);
        for (int turn = 0; turn < 2; turn++) memset(dest[turn], 0, blocks_in * count * sizeof(double));
        double ns = measure((Benchmark){NULL, collective.run, NULL});
        for (int turn = 0; turn < 2; turn++)
            for (int block = 0; block < blocks_in; block++)
                for (size_t i = 0; i + 1 < count; i++)
                    check(dest[turn][block * count + i] == collective.expected(block, i), name);
        report(name, ns);
    }
}

int main(int argc, char** argv) {
    (void)argc;
    start_benchmark(argv);
    source = symmetric_array(npes, MAX_BYTES);
    for (int turn = 0; turn < 2; turn++) {
        dest[turn] = symmetric_array(npes, MAX_BYTES);
        work[turn] = symmetric_array(MAX_COUNT / 2 + 1 + SHMEM_REDUCE_MIN_WRKDATA_SIZE, sizeof(double));
        sync_words[turn] = symmetric_array(SHMEM_SYNC_SIZE, sizeof(long));
        for (int i = 0; i < SHMEM_SYNC_SIZE; i++) sync_words[turn][i] = SHMEM_SYNC_VALUE;
    }

    sweep((Collective){"broadcast", broadcast, after_broadcast, 0, 0});
    sweep((Collective){"reduce", reduce, after_reduce, 0, 0});
    sweep((Collective){"fcollect", fcollect, element, 0, 1});
    sweep((Collective){"alltoall", alltoall, after_alltoall, 1, 1});

    shmem_finalize();
    return 0;
}
