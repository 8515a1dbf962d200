// Maxima and minima do not depend on which PE holds a NaN, or a zero of either sign.
#include <math.h>

#include "support.h"

// Around the sizes at which vectors, and other algorithms, take over.
static const size_t counts[] = {1, 3, 37, 1001, 40003};

// Each PE in turn holds a NaN, the only -0 and the only +0, in every third element.
#define DEFINE_CHECK(NAME, TYPE)                                                                \
    static void check_##NAME(size_t count, int holder) {                                        \
        TYPE* mine = symmetric_zeros(3 * count * sizeof(TYPE));                                 \
        TYPE *most = mine + count, *least = most + count;                                       \
        for (size_t i = 0; i < count; i++) {                                                    \
            const TYPE special[] = {NAN, -0.0, 0.0}, usual[] = {me - 1, 0.0, -0.0};             \
            mine[i] = me == holder ? special[(i + holder) % 3] : usual[(i + holder) % 3];       \
        }                                                                                       \
        shmem_##NAME##_max_reduce(SHMEM_TEAM_WORLD, most, mine, count);                         \
        shmem_##NAME##_min_reduce(SHMEM_TEAM_WORLD, least, mine, count);                        \
        for (size_t i = 0; i < count; i++) {                                                    \
            if ((i + holder) % 3 == 0) {                                                        \
                CHECK(isnan(most[i]) && isnan(least[i]));                                       \
            } else {                                                                            \
                CHECK(most[i] == 0 && !signbit(most[i]) && least[i] == 0 && signbit(least[i])); \
            }                                                                                   \
        }                                                                                       \
        shmem_free(mine);                                                                       \
    }
DEFINE_CHECK(float, float)
DEFINE_CHECK(double, double)
DEFINE_CHECK(longdouble, long double)

int main(void) {
    shmem_init();
    find_neighbours();
    for (size_t i = 0; i < LENGTH(counts); i++) {
        for (int holder = 0; holder < npes; holder++) {
            check_float(counts[i], holder);
            check_double(counts[i], holder);
            check_longdouble(counts[i], holder);
        }
    }
    shmem_finalize();
    return 0;
}
