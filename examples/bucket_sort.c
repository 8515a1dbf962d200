// Sorts random keys across the PEs with one exchange of uneven parts. Each PE owns a range of keys, and does not know
// beforehand how many it will get. Atomic minimum and maximum then find the ends of the whole sequence.
#include <limits.h>
#include <shmemx.h>
#include <stdio.h>
#include <stdlib.h>

enum { KEYS = 100000, RANGE = 1 << 16 };

static int keys[KEYS];
static int least = INT_MAX, most = INT_MIN;
static long totals[3];  // of keys, of the keys' values less those of the first keys, and of misplaced keys

static int ascending(const void* a, const void* b) { return *(const int*)a - *(const int*)b; }

int main(void) {
    shmem_init();
    const int me = shmem_my_pe(), npes = shmem_n_pes();
    size_t* counts = calloc(2 * (size_t)npes, sizeof *counts);
    if (!counts) shmem_global_exit(1);
    size_t* received = counts + npes;

    unsigned long long state = me + 1;
    for (int i = 0; i < KEYS; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        keys[i] = (int)((state >> 33) % ((size_t)npes * RANGE));
        counts[keys[i] / RANGE]++;
        totals[1] -= keys[i];
    }
    qsort(keys, KEYS, sizeof *keys, ascending);  // which puts the owners' parts end to end

    // If any bucket is too small, every PE hears of it and nothing moves. All can then grow theirs and try again.
    size_t capacity = KEYS;
    int* bucket = shmem_malloc(capacity * sizeof *bucket);
    while (bucket && shmemx_int_exchange(SHMEM_TEAM_WORLD, bucket, capacity, received, keys, counts) != 0) {
        capacity *= 2;
        bucket = shmem_realloc(bucket, capacity * sizeof *bucket);
    }
    if (!bucket) shmem_global_exit(1);

    size_t size = 0;
    for (int pe = 0; pe < npes; pe++) size += received[pe];
    qsort(bucket, size, sizeof *bucket, ascending);
    if (size > 0) {
        shmemx_int_atomic_min(&least, bucket[0], 0);
        shmemx_int_atomic_max(&most, bucket[size - 1], 0);
    }
    shmem_barrier_all();

    for (size_t i = 0; i < size; i++) {
        totals[0]++;
        totals[1] += bucket[i];
        totals[2] += bucket[i] / RANGE != me;
    }
    shmem_long_sum_reduce(SHMEM_TEAM_WORLD, totals, totals, 3);
    const int correct = totals[0] == (long)KEYS * npes && totals[1] == 0 && totals[2] == 0;
    if (me == 0)
        printf("%ld keys from %d to %d on %d PEs: %s\n", totals[0], least, most, npes, correct ? "correct" : "WRONG");
    free(counts);
    shmem_finalize();
    return !correct;
}
