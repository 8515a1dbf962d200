// Transfers and collectives of more than 4 GiB, on 2 PEs. Each PE needs two buffers of that size.
#include "support.h"

#define BYTES (4 * GIB + MIB + 8)

int main(void) {
    static uint64_t signal;
    shmem_init();
    find_neighbours();
    CHECK(npes == 2);
    unsigned char* source = shmem_malloc(BYTES);
    unsigned char* dest = shmem_malloc(BYTES);
    CHECK(source && dest);
    fill_pattern(source, BYTES, me);
    shmem_barrier_all();

    // Each step leaves other data than the one before.
    shmem_putmem_signal(dest, source, BYTES, &signal, 1, SHMEM_SIGNAL_SET, right);
    shmem_signal_wait_until(&signal, SHMEM_CMP_EQ, 1);
    CHECK(has_pattern(dest, BYTES, left));
    memset(dest, 0, BYTES);
    shmem_getmem(dest, source, BYTES, right);
    CHECK(has_pattern(dest, BYTES, right));
    shmem_barrier_all();

    shmem_char_iput((char*)dest, "ab", BYTES - 1, 1, 2, right);
    shmem_barrier_all();
    CHECK(dest[0] == 'a' && dest[BYTES - 1] == 'b');

    memset(dest, 0, BYTES);
    CHECK(shmem_broadcastmem(SHMEM_TEAM_WORLD, dest, source, BYTES, 1) == 0 && has_pattern(dest, BYTES, 1));

    const size_t first = BYTES - 16;
    CHECK(shmem_collectmem(SHMEM_TEAM_WORLD, dest, source, me == 0 ? first : 16) == 0);
    CHECK(has_pattern(dest, first, 0) && has_pattern(dest + first, 16, 1));

    const size_t half = BYTES / 2;
    for (int pe = 0; pe < 2; pe++) fill_pattern(source + pe * half, half, 10 + 2 * me + pe);
    CHECK(shmem_alltoallmem(SHMEM_TEAM_WORLD, dest, source, half) == 0);
    CHECK(has_pattern(dest, half, 10 + me) && has_pattern(dest + half, half, 12 + me));

    // More elements than 32 bits can count.
    fill_pattern(source, BYTES, 20);
    if (me == 1) memset(source, 0, BYTES);
    CHECK(shmem_uchar_sum_reduce(SHMEM_TEAM_WORLD, dest, source, BYTES) == 0 && has_pattern(dest, BYTES, 20));
    CHECK(shmem_uchar_sum_inscan(SHMEM_TEAM_WORLD, source, source, BYTES) == 0 && has_pattern(source, BYTES, 20));

    shmem_finalize();
    return 0;
}
