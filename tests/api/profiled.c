// Makes a known number of the calls that profiler.c counts, among others that could be built from them.
#include <pshmem.h>

#include "support.h"

int main(void) {
    static long cells[4], lock, psync[SHMEM_SYNC_SIZE];
    shmem_init();
    find_neighbours();
    CHECK(_my_pe() == me);
    shmem_pcontrol(4);

    shmem_free(shmem_malloc(8));
    shmem_free(shmem_realloc(shmalloc(8), 4096));
    shmem_free(shmem_calloc(1, 8));

    shmem_long_p(&cells[0], 1, right);
    shmem_p(&cells[1], 2, right);
    pshmem_long_p(&cells[2], 3, right);
    shmem_set_lock(&lock);
    shmem_ctx_long_p(SHMEM_CTX_DEFAULT, &cells[3], 4, right);
    shmem_clear_lock(&lock);
    shmem_quiet();
    (shmem_wait_until)(&cells[0], SHMEM_CMP_EQ, 1);
    shmem_wait(&cells[1], 0);

    for (int i = 0; i < 3; i++) shmem_barrier_all();
    shmem_sync(0, 0, npes, psync);
    shmem_barrier(0, 0, npes, psync);
    CHECK(shmem_sync(SHMEM_TEAM_WORLD) == 0);
    for (int i = 0; i < 4; i++) CHECK(cells[i] == i + 1);
    shmem_finalize();
    return 0;
}
