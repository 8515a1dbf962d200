/* Prints "PE HOST" and the PEs of this PE's SHMEM_TEAM_SHARED, after a put to every PE.
 * With an argument, the job then deadlocks. */
#include <shmem.h>
#include <stdio.h>
#include <unistd.h>

#include "check.h"

static long visits;

int main(int argc, char** argv) {
    char host[256] = "";
    (void)argv;
    shmem_init();
    check_pe_count();
    int npes = shmem_n_pes();
    long* block = shmem_malloc(sizeof *block);
    for (int pe = 0; pe < npes; pe++) shmem_long_atomic_inc(&visits, pe);
    shmem_barrier_all();
    CHECK(visits == npes && gethostname(host, sizeof host - 1) == 0);

    printf("%d %s", shmem_my_pe(), host);
    for (int pe = 0; pe < npes; pe++) {
        int shares_host = shmem_team_translate_pe(SHMEM_TEAM_WORLD, pe, SHMEM_TEAM_SHARED) >= 0;
        CHECK(shares_host == (shmem_ptr(block, pe) != NULL));
        if (shares_host) printf(" %d", pe);
    }
    printf("\n");
    if (argc > 1 && shmem_my_pe() == npes - 1) shmem_long_wait_until(&visits, SHMEM_CMP_EQ, -1);
    shmem_barrier_all();
    shmem_finalize();
    return 0;
}
