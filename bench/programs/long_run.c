// The memory of a PE (PSS, in MiB) after a short run and after one that is ten times as long. In each step a PE
// rewrites part of a table, puts that to its neighbour with a signal, and adds to random counters everywhere.
#include "resources.h"

enum { WORDS = 1 << 19, PART = 1 << 10, COUNTERS = 1 << 12, ADDS = 64, EARLY_STEPS = 2048 };

static long *table, *inbox, *counters, *arrived;

static void run_steps(long first, long last) {
    uint64_t x = random_seed(me);
    for (long step = first; step < last; step++) {
        const long start = step * PART % WORDS;
        for (long i = start; i < start + PART; i++) table[i] = step;
        shmem_long_put(&inbox[start], &table[start], PART, (me + 1) % npes);
        shmem_fence();
        shmem_long_atomic_set(arrived, step + 1, (me + 1) % npes);
        for (int i = 0; i < ADDS; i++) {
            x = next_random(x);
            shmem_long_atomic_add(&counters[(x >> 20) % COUNTERS], 1, random_pe(x));
        }
        shmem_long_wait_until(arrived, SHMEM_CMP_GT, step);
        check(inbox[start + PART - 1] == step, "the neighbour's part");
        if (step % 16 == 0) shmem_barrier_all();
    }
}

static double memory(void) { return over_all_pes(proc_mebibytes("/proc/self/smaps_rollup", "Pss:")).mean; }

int main(int argc, char** argv) {
    (void)argc;
    start_benchmark(argv);
    table = symmetric_array(WORDS, sizeof *table);
    inbox = symmetric_array(WORDS, sizeof *inbox);
    counters = symmetric_array(COUNTERS, sizeof *counters);
    arrived = symmetric_array(1, sizeof *arrived);
    run_steps(0, EARLY_STEPS);
    report("early_memory", memory());
    run_steps(EARLY_STEPS, 10 * EARLY_STEPS);
    report("late_memory", memory());
    shmem_finalize();
    return 0;
}
