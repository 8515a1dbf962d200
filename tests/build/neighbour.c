/* Stands for a user's library that calls OpenSHMEM. */
#include "neighbour.h"

#include <shmem.h>

void tell_neighbour(int* symmetric) {
    shmem_int_p(symmetric, shmem_my_pe(), (shmem_my_pe() + 1) % shmem_n_pes());
    shmem_barrier_all();
}
