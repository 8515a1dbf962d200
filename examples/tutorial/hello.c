// The tutorial's first step: every PE runs this same program.
#include <shmem.h>
#include <stdio.h>

int main(void) {
    shmem_init();
    printf("PE %d of %d\n", shmem_my_pe(), shmem_n_pes());
    shmem_finalize();
    return 0;
}
