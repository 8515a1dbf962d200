/* Uses the heap, a global and a collective, and checks that only the members of this job have taken part. */
#ifndef QUIETUS_TESTS_RING_H
#define QUIETUS_TESTS_RING_H

#include "check.h"

/* The members' `mark` is the same, and differs from that of any other job. */
static inline void pass_round_ring(long mark) {
    static long global, sum;
    const int pe = shmem_my_pe(), npes = shmem_n_pes();
    long* heap = (long*)shmem_malloc(sizeof *heap);
    shmem_long_p(heap, mark + pe, (pe + 1) % npes);
    shmem_long_p(&global, mark, (pe + 1) % npes);
    shmem_barrier_all();
    shmem_long_sum_reduce(SHMEM_TEAM_WORLD, &sum, &global, 1);
    CHECK(*heap == mark + (pe + npes - 1) % npes && sum == mark * npes);
    shmem_free(heap);
}

#endif
