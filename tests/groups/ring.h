/* Uses the heap, a global, a collective, a lock and remote calls, and checks that only the members of this job have
 * taken part. */
#ifndef QUIETUS_TESTS_RING_H
#define QUIETUS_TESTS_RING_H

#include <shmemx.h>

#include "check.h"

static inline void add_to_total(const void* data, size_t bytes, int from, void* total) {
    (void)bytes, (void)from;
    *(long*)total += *(const long*)data;
}

/* The lock and the outboxes outlive the job, and must serve one of another size and on other hosts. */
static inline void lock_and_call_all(long mark) {
    static long lock;
    long total = 0;
    const shmemx_handler_t handler = shmemx_register(add_to_total, &total);
    shmem_set_lock(&lock);
    for (int call = 0; call < 3 * shmem_n_pes(); call++) shmemx_call(handler, &mark, sizeof mark, call % shmem_n_pes());
    shmem_clear_lock(&lock);
    shmemx_drain();
    CHECK(total == 3 * mark * shmem_n_pes() && lock == 0);
    shmemx_unregister(handler);
}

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
    lock_and_call_all(mark);
}

#endif
