// A histogram spread over the PEs. Each PE rolls dice and counts every total with one remote atomic increment.
// The loop is the plain one: on one host an increment is a CPU instruction, and between hosts the library batches them.
#include <shmem.h>
#include <stdint.h>
#include <stdio.h>
#include <time.h>

enum { DICE = 3, BINS = 5 * DICE + 1, ROLLS_PER_PE = 1000000, BAR_WIDTH = 50 };

// Bin b is counted on PE b % npes, in that PE's bins[b].
static long bins[BINS];

// The same counts made without communication, to check the answer.
static long own_counts[BINS], expected[BINS];

// The total of the dice, less the smallest possible total.
static int roll(uint64_t* state) {
    int bin = 0;
    for (int die = 0; die < DICE; die++) {
        *state = *state * 6364136223846793005U + 1442695040888963407U;
        bin += (int)((*state >> 33) % 6);
    }
    return bin;
}

static double seconds(void) {
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

// Fetches and draws every bin, and returns how many are wrong.
static int draw(int npes) {
    long tallest = 1;
    for (int bin = 0; bin < BINS; bin++) tallest = expected[bin] > tallest ? expected[bin] : tallest;

    int wrong = 0;
    printf("total  kept on     count\n");
    for (int bin = 0; bin < BINS; bin++) {
        const long count = shmem_long_g(&bins[bin], bin % npes);
        wrong += count != expected[bin];
        printf("%5d  PE %-4d %9ld  ", bin + DICE, bin % npes, count);
        for (long drawn = 0; drawn < count * BAR_WIDTH; drawn += tallest) putchar('#');
        putchar('\n');
    }
    return wrong;
}

int main(void) {
    shmem_init();
    const int me = shmem_my_pe();
    const int npes = shmem_n_pes();
    uint64_t state = (uint64_t)me;

    const double start = seconds();
    for (long i = 0; i < ROLLS_PER_PE; i++) {
        const int bin = roll(&state);
        shmem_long_atomic_inc(&bins[bin], bin % npes);
        own_counts[bin]++;
    }
    shmem_barrier_all();  // completes every PE's increments
    const double elapsed = seconds() - start;

    shmem_long_sum_reduce(SHMEM_TEAM_WORLD, expected, own_counts, BINS);

    int wrong = 0;
    if (me == 0) {
        printf("%d PEs each rolled %d dice %d times, and counted the totals in each other's memory.\n\n", npes, DICE,
               ROLLS_PER_PE);
        wrong = draw(npes);
        printf("\n%ld atomic increments in %.2f s. Checked against each PE's own tally: %s\n",
               (long)npes * ROLLS_PER_PE, elapsed, wrong ? "WRONG" : "correct");
    }
    shmem_finalize();
    return wrong ? 1 : 0;
}
