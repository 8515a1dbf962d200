// Random access: every PE adds random values to random cells of a table that is spread over all PEs, 8 MiB on each.
// The figure is nanoseconds per update of one PE.
#include "measure.h"

enum { CELLS = 1 << 20 };

static long* table;

static size_t cell_of(uint64_t x) { return (x >> 20) & (CELLS - 1); }
static long value_of(uint64_t x) { return (long)(x >> 48) + 1; }

static void update(long n) {
    uint64_t x = random_seed(me);
    for (long i = 0; i < n; i++) {
        x = next_random(x);
        shmem_long_atomic_add(&table[cell_of(x)], value_of(x), random_pe(x));
    }
    shmem_barrier_all();
}

// Taking back what every PE must have sent here leaves the table empty for the next round.
static void verify(long n) {
    for (int pe = 0; pe < npes; pe++) {
        uint64_t x = random_seed(pe);
        for (long i = 0; i < n; i++) {
            x = next_random(x);
            if (random_pe(x) == me) table[cell_of(x)] -= value_of(x);
        }
    }
    for (size_t i = 0; i < CELLS; i++) check(table[i] == 0, "random_access");
}

int main(int argc, char** argv) {
    (void)argc;
    start_benchmark(argv);
    table = symmetric_array(CELLS, sizeof *table);
    report("random_access", measure((Benchmark){NULL, update, verify}));
    shmem_finalize();
    return 0;
}
