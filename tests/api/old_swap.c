/* Before C11's generics, shmem_swap was a function on long. */
#include "check.h"

int main(void) {
    static long word = 5;
    shmem_init();
    check_pe_count();
    CHECK(shmem_swap(&word, 1L << 40, (shmem_my_pe() + 1) % shmem_n_pes()) == 5);
    shmem_barrier_all();
    CHECK(word == 1L << 40);
    shmem_finalize();
    return 0;
}
