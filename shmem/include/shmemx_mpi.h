/* Makes the ranks of an MPI communicator a job. It is inline, so that the library links no MPI. */
#ifndef QUIETUS_SHMEMX_MPI_H
#define QUIETUS_SHMEMX_MPI_H

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#include "shmemx.h"

#ifdef __cplusplus
#define QUIETUS_CAST(TYPE, value) static_cast<TYPE>(value)
#else
#define QUIETUS_CAST(TYPE, value) ((TYPE)(value))
#endif

static __inline__ int quietus_mpi_allgather(const void* own, void* all, size_t bytes, void* comm) {
    const int count = QUIETUS_CAST(int, bytes);
    return MPI_Allgather(own, count, MPI_BYTE, all, count, MPI_BYTE, *QUIETUS_CAST(MPI_Comm*, comm));
}

static __inline__ void quietus_mpi_require(int condition, int rank, const char* otherwise) {
    if (condition) return;
    fprintf(stderr, "quietus: PE %d: shmemx_init_comm: %s\n", rank, otherwise);
    exit(EXIT_FAILURE);
}

/* The thread level is SHMEM_THREAD_MULTIPLE if MPI's is the highest too, and otherwise that of shmem_init. */
static __inline__ int shmemx_init_comm(MPI_Comm comm) {
    int has_started = 0, has_ended = 0, has_world = 0, is_inter = 0, rank = 0, size = 0, level = MPI_THREAD_SINGLE;
    MPI_Initialized(&has_started);
    MPI_Finalized(&has_ended);
    has_world = has_started && !has_ended;
    /* Since MPI 4, a communicator may come from a session, which needs no MPI_Init. */
    quietus_mpi_require(has_world || (MPI_VERSION >= 4 && comm != MPI_COMM_WORLD && comm != MPI_COMM_SELF), rank,
                        "call it between MPI_Init and MPI_Finalize");
    if (has_world) MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    quietus_mpi_require(comm != MPI_COMM_NULL, rank, "the communicator is MPI_COMM_NULL; only its members may call");
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_test_inter(comm, &is_inter);
    quietus_mpi_require(!is_inter, rank, "this is an intercommunicator; merge it with MPI_Intercomm_merge");
    MPI_Comm_size(comm, &size);
    if (has_world) MPI_Query_thread(&level);
    level = level == MPI_THREAD_MULTIPLE ? SHMEM_THREAD_MULTIPLE : SHMEM_THREAD_SERIALIZED;
    return shmemx_init_group(rank, size, quietus_mpi_allgather, &comm, level, &level);
}

#undef QUIETUS_CAST

#endif
