/* A solver on some ranks of an MPI application. The argument names the case. */
#include <shmemx_mpi.h>
#include <signal.h>
#include <string.h>

#include "ring.h"

static MPI_Comm split(int colour, int key) {
    MPI_Comm part;
    MPI_Comm_split(MPI_COMM_WORLD, colour, key, &part);
    return part;
}

static void join(MPI_Comm part, long mark) {
    int rank = 0, size = 0;
    MPI_Comm_rank(part, &rank);
    MPI_Comm_size(part, &size);
    CHECK(shmemx_init_comm(part) == 0 && shmem_my_pe() == rank && shmem_n_pes() == size);
    MPI_Comm_free(&part);
    pass_round_ring(mark);
}

/* MPICH leaves standard output unbuffered, and then stdio may write a line in pieces. */
static int say_done(void) { return write(STDOUT_FILENO, "done\n", 5) != 5; }

#if MPI_VERSION >= 4
static int in_session(void) {
    MPI_Session session;
    MPI_Group everyone;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &everyone);
    MPI_Comm_create_from_group(everyone, "solver", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Group_free(&everyone);
    join(comm, 500);
    check_pe_count();
    shmem_finalize();
    MPI_Session_finalize(&session);
    return say_done();
}
#endif

int main(int argc, char** argv) {
    CHECK(argc == 2);
#if MPI_VERSION >= 4
    if (strcmp(argv[1], "session") == 0) return in_session();
#endif
    if (strcmp(argv[1], "before_mpi") == 0) shmemx_init_comm(MPI_COMM_WORLD);
    int rank = 0, size = 0, level = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    const char* expected = getenv("EXPECTED_PES");
    CHECK(expected != NULL && size == atoi(expected));

    join(split(rank % 2, -rank), 100L + 100L * (rank % 2));
    MPI_Barrier(MPI_COMM_WORLD);
    shmem_finalize();

    MPI_Comm most = split(rank == 0 ? MPI_UNDEFINED : 0, rank);
    if (rank != 0 || strcmp(argv[1], "not_a_member") == 0) {
        if (rank == 0) shmemx_init_comm(most);
        join(most, 300);
    }
    MPI_Finalize();
    if (rank == 0) return say_done();

    pass_round_ring(400);
    if (strcmp(argv[1], "killed") == 0 && rank == 2) raise(SIGKILL);
    if (strcmp(argv[1], "fails") == 0 && rank == 2) return 3;
    /* The others are in the library's exit handler long before this PE asks for their memory. */
    static long mark = 9;
    if (rank == 1) usleep(200000);
    if (rank == 1) CHECK(shmem_long_g(&mark, shmem_n_pes() - 1) == 9);
    if (strcmp(argv[1], "right") != 0) shmem_barrier_all();
    return say_done();
}
