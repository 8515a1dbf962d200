/* with_mpi STEP...: starts and ends MPI and OpenSHMEM in the order given. After every step it sums over the job in
 * each library that is running. */
#include <mpi.h>

#include "cases.h"

static long term, sum;

static void sum_with_shmem(void) {
    term = me + 1;
    CHECK(shmem_long_sum_reduce(SHMEM_TEAM_WORLD, &sum, &term, 1) == 0 && sum == npes * (npes + 1L) / 2);
    if (me == 0) printf("shmem %ld\n", sum), fflush(stdout);
}

static void sum_with_mpi(void) {
    int rank = 0;
    int total = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    rank++;
    MPI_Allreduce(&rank, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 1) printf("mpi %d\n", total), fflush(stdout);
}

int main(int argc, char** argv) {
    int mpi_runs = 0;
    int shmem_runs = 0;
    for (int i = 1; i < argc; i++) {
        const char* step = argv[i];
        if (strcmp(step, "MPI_Init") == 0) mpi_runs = MPI_Init(NULL, NULL) == MPI_SUCCESS;
        if (strcmp(step, "MPI_Finalize") == 0) mpi_runs = MPI_Finalize() != MPI_SUCCESS;
        if (strcmp(step, "shmem_init") == 0) init(), shmem_runs = 1;
        if (strcmp(step, "start_pes") == 0) legacy_init(), shmem_runs = 1;
        if (strcmp(step, "shmem_finalize") == 0) shmem_finalize(), shmem_runs = 0;
        if (mpi_runs) sum_with_mpi();
        if (shmem_runs) sum_with_shmem();
    }
    return 0;
}
