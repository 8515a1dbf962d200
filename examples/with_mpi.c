// MPI and OpenSHMEM in one program. Each process draws a ticket with an OpenSHMEM atomic, and MPI adds the tickets up.
// Either library may be initialized first, and either finalized first. README.md says how to build and start this.
#include <mpi.h>
#include <shmem.h>
#include <stdio.h>

static long next_ticket = 1;

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    shmem_init();
    const int me = shmem_my_pe();
    const int npes = shmem_n_pes();

    // A process's MPI rank need not be its PE number. In this communicator it is.
    MPI_Comm by_pe;
    MPI_Comm_split(MPI_COMM_WORLD, 0, me, &by_pe);
    int rank = -1;
    MPI_Comm_rank(by_pe, &rank);

    // PE 0 serves this even if it is already waiting inside MPI.
    const long ticket = shmem_long_atomic_fetch_inc(&next_ticket, 0);

    long sum = 0;
    MPI_Allreduce(&ticket, &sum, 1, MPI_LONG, MPI_SUM, by_pe);

    const int right = rank == me && sum == (long)npes * (npes + 1) / 2;
    if (me == 0) printf("The tickets add up to %ld on %d PEs: %s\n", sum, npes, right ? "correct" : "WRONG");

    MPI_Comm_free(&by_pe);
    shmem_finalize();
    MPI_Finalize();
    return right ? 0 : 1;
}
