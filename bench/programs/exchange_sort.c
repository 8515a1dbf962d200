// The sort of bucket_sort.c, with one exchange of uneven parts in place of its parcels, fetching adds and barriers.
#include <shmemx.h>

#include "sorting.h"

static int* by_owner;
static size_t *counts, *next;

static void sort(long n) {
    for (long round = 0; round < n; round++) {
        memset(counts, 0, npes * sizeof *counts);
        for (int i = 0; i < KEYS; i++) counts[keys[i] / RANGE]++;
        for (int pe = 0; pe < npes; pe++) next[pe] = pe > 0 ? next[pe - 1] + counts[pe - 1] : 0;
        for (int i = 0; i < KEYS; i++) by_owner[next[keys[i] / RANGE]++] = keys[i];
        check(shmemx_int_exchange(SHMEM_TEAM_WORLD, bucket, CAPACITY, counts, by_owner, counts) == 0, "the exchange");
        size_t size = 0;
        for (int pe = 0; pe < npes; pe++) size += counts[pe];
        sort_bucket((long)size);
    }
}

int main(int argc, char** argv) {
    (void)argc;
    start_benchmark(argv);
    by_owner = private_array(KEYS, sizeof *by_owner);
    counts = private_array(npes, sizeof *counts);
    next = private_array(npes, sizeof *next);
    measure_sort("exchange_sort", sort);
    shmem_finalize();
    return 0;
}
