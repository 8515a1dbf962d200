// What shmemx_forall adds to a get. PE 0 reads random cells of the last PE's table, which is 8 KiB or 128 MiB: with
// blocking gets in shmemx_forall, and with non-blocking gets and a quiet after every 4,096. Nanoseconds for each get.
#include "ways.h"

enum { SMALL = 1 << 10, LARGE = 1 << 24, ELEMENTS = 1 << 18, GETS_PER_QUIET = 4096 };

static long *table, *gathered;
static size_t cells;

static size_t cell_of(size_t i) { return place_of(scramble(i), cells).cell; }

static void get_one(size_t i, void* unused) {
    (void)unused;
    gathered[i] = shmem_long_g(&table[cell_of(i)], npes - 1);
}

static void forall(long n) {
    for (; n > 0 && me == 0; n -= ELEMENTS) shmemx_forall(smaller(n, ELEMENTS), get_one, NULL);
}

static void nonblocking(long n) {
    for (; n > 0 && me == 0; n -= ELEMENTS) {
        for (long i = 0, count = smaller(n, ELEMENTS); i < count; i++) {
            shmem_long_get_nbi(&gathered[i], &table[cell_of(i)], 1, npes - 1);
            if ((i + 1) % GETS_PER_QUIET == 0) shmem_quiet();
        }
        shmem_quiet();
    }
}

static void verify(long n) {
    for (long i = 0; i < smaller(n, ELEMENTS) && me == 0; i++) {
        check(gathered[i] == (long)cell_of(i) + 1, "loops");
        gathered[i] = 0;
    }
}

static void row(const char* name, size_t table_cells, void (*run)(long)) {
    cells = table_cells;
    if (wanted(name)) report(name, measure((Benchmark){NULL, run, verify}));
}

int main(int argc, char** argv) {
    (void)argc;
    start_benchmark(argv);
    table = symmetric_array(LARGE, sizeof *table);
    gathered = private_array(ELEMENTS, sizeof *gathered);
    for (long cell = 0; cell < LARGE; cell++) table[cell] = cell + 1;
    row("small.nonblocking", SMALL, nonblocking);
    row("small.forall", SMALL, forall);
    row("large.nonblocking", LARGE, nonblocking);
    row("large.forall", LARGE, forall);
    shmem_finalize();
    return 0;
}
