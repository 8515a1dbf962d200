// A job that only starts and finalizes. The driver times it from outside.
#include <shmem.h>

int main(void) {
    shmem_init();
    int npes = shmem_n_pes();
    shmem_finalize();
    return npes >= 2 ? 0 : 1;
}
