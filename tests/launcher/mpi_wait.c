/* Every PE waits for a variable that lies in an MPI window, where MPI's one-sided operations could write it. */
#include <mpi.h>
#include <signal.h>

#include "check.h"

static long flag;

int main(int argc, char** argv) {
    shmem_init();
    check_pe_count();
    MPI_Init(&argc, &argv);
    MPI_Win window;
    MPI_Win_create(&flag, sizeof flag, sizeof flag, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    for (int number = 1; number < SIGSYS; number++) signal(number, SIG_DFL); /* MPI's handlers would be a reason too */
    shmem_long_wait_until(&flag, SHMEM_CMP_EQ, 1);
    return 1;
}
