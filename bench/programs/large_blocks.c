// What the pages of a large block cost. A pass makes one random atomic for each cache line of a table of 256 MiB on
// every PE; the figures are nanoseconds per atomic in the first pass and in the quickest of three more, on a table
// that the program has filled and on one that it has not touched. `refill` is nanoseconds per 4 KiB in a loop that
// allocates 64 MiB, fills them and frees them.
#include "measure.h"

enum { CELLS = 1 << 25, UPDATES = CELLS / 8, PASSES = 4, REFILLED = 64 << 20 };

static long* table;
static uint64_t state;

static void pass(long n) {
    for (long i = 0; i < n; i++) {
        state = next_random(state);
        shmem_long_atomic_add(&table[(state >> 14) & (CELLS - 1)], 1, random_pe(state));
    }
    shmem_barrier_all();
}

static void verify_table(void) {
    static long total;
    long sum = 0;
    for (size_t i = 0; i < CELLS; i++) sum += table[i];
    shmem_long_atomic_add(&total, sum - (long)PASSES * UPDATES, 0);
    shmem_barrier_all();
    check(total == 0, "the table");
}

static void time_passes(const char* first_row, const char* later_row) {
    double ns[PASSES];
    for (int i = 0; i < PASSES; i++) ns[i] = timed((Benchmark){NULL, pass, NULL}, UPDATES) / UPDATES;
    verify_table();
    qsort(ns + 1, PASSES - 1, sizeof *ns, ascending);
    report(first_row, ns[0]);
    report(later_row, ns[1]);
}

static void refill(long n) {
    for (long i = 0; i < n; i++) shmem_free(symmetric_array(REFILLED, 1));
}

int main(int argc, char** argv) {
    (void)argc;
    start_benchmark(argv);
    state = random_seed(me);

    long* filled = table = symmetric_array(CELLS, sizeof *table);
    time_passes("filled.first_pass", "filled.later_pass");

    table = shmem_calloc(CELLS, sizeof *table);
    check(table != NULL, "allocation");
    time_passes("untouched.first_pass", "untouched.later_pass");
    shmem_free(table);
    shmem_free(filled);

    report("refill", measure((Benchmark){NULL, refill, NULL}) / (REFILLED >> 12));
    shmem_finalize();
    return 0;
}
