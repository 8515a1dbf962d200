/* PE 1 disagrees with the others about a collective. */
#include "scenario.h"

static long source[4096], dest[16384];
static long sync_array[SHMEM_SYNC_SIZE];

SCENARIO(malloc_sizes) { EVERY_PE(shmem_malloc(me == 1 ? 2000 : 1000)); }
SCENARIO(calloc_sizes) { EVERY_PE(shmem_calloc(me == 1 ? 2000 : 1000, 1)); }
SCENARIO(alignments) { EVERY_PE(shmem_align(me == 1 ? 8192 : 4096, 64)); }

SCENARIO(realloc_sizes) {
    void* block = shmem_malloc(8);
    EVERY_PE(shmem_realloc(block, me == 1 ? 2000 : 1000));
}

SCENARIO(different_blocks_freed) {
    void* first = shmem_malloc(8);
    void* second = shmem_malloc(8);
    EVERY_PE(shmem_free(me == 1 ? first : second));
}

SCENARIO(barrier_and_reduction) {
    PE_1(shmem_long_sum_reduce(SHMEM_TEAM_WORLD, dest, source, 1));
    if (me != 1) MARK("line", shmem_barrier_all());
}

SCENARIO(barrier_and_malloc) {
    PE_1(shmem_malloc(8));
    if (me != 1) MARK("line", shmem_barrier_all());
}

SCENARIO(broadcast_and_fcollect) {
    PE_1(shmem_long_fcollect(SHMEM_TEAM_WORLD, dest, source, 1));
    if (me != 1) MARK("line", shmem_long_broadcast(SHMEM_TEAM_WORLD, dest, source, 1, 0));
}

SCENARIO(barrier_and_finalize) { PE_1(shmem_barrier_all()); }

SCENARIO(active_set_collectives) {
    PE_1(shmem_fcollect64(dest, source, 1, 0, 0, npes, sync_array));
    if (me != 1) MARK("line", shmem_barrier(0, 0, npes, sync_array));
}

SCENARIO(counts) { EVERY_PE(shmem_long_sum_reduce(SHMEM_TEAM_WORLD, dest, source, me == 1 ? 5 : 3)); }
SCENARIO(far_counts) { EVERY_PE(shmem_long_sum_reduce(SHMEM_TEAM_WORLD, dest, source, me == 1 ? 4000 : 3)); }
SCENARIO(fcollect_counts) { EVERY_PE(shmem_long_fcollect(SHMEM_TEAM_WORLD, dest, source, me == 1 ? 5 : 3)); }
SCENARIO(roots) { EVERY_PE(shmem_long_broadcast(SHMEM_TEAM_WORLD, dest, source, 1, me == 1 ? 2 : 0)); }

/* Between hosts, this much data travels with the meeting. */
SCENARIO(carried_counts) { EVERY_PE(shmem_long_fcollect(SHMEM_TEAM_WORLD, dest, source, me == 1 ? 1400 : 1200)); }
SCENARIO(carried_roots) { EVERY_PE(shmem_long_broadcast(SHMEM_TEAM_WORLD, dest, source, 4000, me == 1)); }

SCENARIO(types) {
    static double reals[2];
    PE_1(shmem_double_sum_reduce(SHMEM_TEAM_WORLD, reals, reals, 2));
    if (me != 1) MARK("line", shmem_long_sum_reduce(SHMEM_TEAM_WORLD, dest, source, 2));
}

SCENARIO(operations) {
    PE_1(shmem_long_max_reduce(SHMEM_TEAM_WORLD, dest, source, 2));
    if (me != 1) MARK("line", shmem_long_sum_reduce(SHMEM_TEAM_WORLD, dest, source, 2));
}
