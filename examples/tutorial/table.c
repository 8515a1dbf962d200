// A table of squares, spread over the PEs. Any PE can read any entry.
#include <shmem.h>
#include <stdio.h>

enum { PART = 1000 };  // entries on each PE
static long* table;

static long look_up(long n) { return shmem_long_g(&table[n % PART], n / PART); }

int main(void) {
    shmem_init();
    const int me = shmem_my_pe();
    const int npes = shmem_n_pes();

    table = shmem_malloc(PART * sizeof *table);
    for (long i = 0; i < PART; i++) table[i] = (me * PART + i) * (me * PART + i);
    shmem_barrier_all();  // every part is filled

    const int next = (me + 1) % npes;
    const long n = next * PART + 5;
    printf("PE %d: the square of %ld is %ld\n", me, n, look_up(n));

    shmem_free(table);
    shmem_finalize();
    return 0;
}
