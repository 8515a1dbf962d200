// Every PE runs this same program. Each writes its number into its right-hand neighbour's memory, and says hello.
#include <shmem.h>
#include <stdio.h>

// Globals and statics are symmetric: every PE has its own, and can reach everyone else's.
static int greeted_by = -1;

int main(void) {
    shmem_init();
    const int me = shmem_my_pe();
    const int npes = shmem_n_pes();

    shmem_int_p(&greeted_by, me, (me + 1) % npes);  // the neighbour makes no call to receive it
    shmem_barrier_all();                            // every PE's put has now arrived
    printf("Hello from PE %d of %d, greeted by PE %d\n", me, npes, greeted_by);

    shmem_finalize();
    return greeted_by == (me + npes - 1) % npes ? 0 : 1;
}
