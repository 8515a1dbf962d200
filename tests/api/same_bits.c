// Sums whose rounding depends on their order, with the PEs arriving in another order each time.
// Every PE must get the same bits; PE 0 prints a digest of them to compare between runs.
#include <math.h>

#include "support.h"

enum { MOST = 50000 };

static double operand(int pe, size_t i) {
    const uint64_t bits = mix(i * 1000 + pe);
    return ldexp((double)(int32_t)bits / 3, (int)(bits >> 59));
}

int main(void) {
    static double source[MOST], dest[MOST];
    const size_t counts[] = {1, 7, 120, 140, 3000, MOST};
    uint64_t random = getpid(), digest = 0;
    shmem_init();
    find_neighbours();
    for (size_t round = 0; round < LENGTH(counts); round++) {
        for (size_t i = 0; i < counts[round]; i++) source[i] = operand(me, i);
        usleep(random_below(&random, 1000));
        CHECK(shmem_double_sum_reduce(SHMEM_TEAM_WORLD, dest, source, counts[round]) == 0);
        for (size_t i = 0; i < counts[round]; i++) {
            uint64_t bits;
            memcpy(&bits, &dest[i], sizeof bits);
            digest = mix(digest ^ bits);
        }
        double sum = 0, magnitude = 0;
        for (int pe = 0; pe < npes; pe++) {
            sum += operand(pe, counts[round] - 1);
            magnitude += fabs(operand(pe, counts[round] - 1));
        }
        CHECK(fabs(dest[counts[round] - 1] - sum) <= magnitude * 1e-13);
    }
    CHECK(same_on_every_pe(digest));
    if (me == 0) printf("%016llx\n", (unsigned long long)digest);
    shmem_finalize();
    return 0;
}
