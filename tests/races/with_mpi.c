// Only MPI orders the PEs. With an argument, the put is not completed first.
#include <mpi.h>
#include <shmem.h>

long inbox, own;

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    shmem_init();
    const int next = (shmem_my_pe() + 1) % shmem_n_pes();
    own = 1;
    shmem_long_p(&inbox, 1, next);
    if (argc == 1) shmem_quiet();
    MPI_Barrier(MPI_COMM_WORLD);
    const long sum = inbox + shmem_long_g(&own, next);
    MPI_Barrier(MPI_COMM_WORLD);
    shmem_finalize();
    MPI_Finalize();
    return sum != 2;
}
