/* Makes the ranks of an MPI communicator a job. It is inline, so that the library links no MPI. */
#ifndef QUIETUS_SHMEMX_MPI_H
#define QUIETUS_SHMEMX_MPI_H

#include <mpi.h>

#include "shmemx.h"

#endif
