// What only C++ has: std::complex in reductions, and overloads beside a program's own.
#include <complex>

#include "support.h"

namespace {

constexpr int count = 2;

template <typename Real>
std::complex<Real> operand(int pe, int i) {
    return {Real(pe + 1), Real(i - 1)};
}

// `reduce` must give the sum or the product of the operands of the first `pes` PEs.
template <typename Real, typename Reduce>
void check_fold(bool product, int pes, Reduce reduce) {
    static std::complex<Real> source[count], dest[count];
    for (int i = 0; i < count; i++) source[i] = operand<Real>(me, i);
    reduce(dest, source);
    for (int i = 0; i < count; i++) {
        std::complex<Real> expected = product ? 1 : 0;
        for (int pe = 0; pe < pes; pe++) {
            expected = product ? expected * operand<Real>(pe, i) : expected + operand<Real>(pe, i);
        }
        CHECK(dest[i] == expected);
    }
}

#define ON_WORLD(NAME) [](auto* dest, const auto* source) { CHECK(NAME(SHMEM_TEAM_WORLD, dest, source, count) == 0); }
#define ON_SET(NAME, REAL)                                             \
    [](auto* dest, const auto* source) {                               \
        static std::complex<REAL> work[SHMEM_REDUCE_MIN_WRKDATA_SIZE]; \
        static long psync[SHMEM_REDUCE_SYNC_SIZE];                     \
        NAME(dest, source, count, 0, 0, npes, work, psync);            \
    }
#define TEAM_FOLDS(PREFIX, REAL)                                    \
    check_fold<REAL>(false, npes, ON_WORLD(PREFIX##_sum_reduce));   \
    check_fold<REAL>(true, npes, ON_WORLD(PREFIX##_prod_reduce));   \
    check_fold<REAL>(false, me + 1, ON_WORLD(PREFIX##_sum_inscan)); \
    check_fold<REAL>(false, me, ON_WORLD(PREFIX##_sum_exscan));
#define ALL_FOLDS(PREFIX, REAL)                                       \
    TEAM_FOLDS(shmem, REAL)                                           \
    TEAM_FOLDS(PREFIX, REAL)                                          \
    check_fold<REAL>(false, npes, ON_SET(PREFIX##_sum_to_all, REAL)); \
    check_fold<REAL>(true, npes, ON_SET(PREFIX##_prod_to_all, REAL));

int own_overloads_used;

}  // namespace

// Programs older than the overloads wrote their own, and must keep them.
void shmem_add(long* dest, long value, int pe) {
    own_overloads_used++;
    shmem_long_atomic_add(dest, value, pe);
}

template <typename T>
void shmem_get(T* dest, const T* source, size_t nelems, int pe) {
    own_overloads_used++;
    shmem_getmem(dest, source, nelems * sizeof(T), pe);
}

int main() {
    shmem_init();
    find_neighbours();
    ALL_FOLDS(shmem_complexd, double)
    ALL_FOLDS(shmem_complexf, float)

    static long total;
    static volatile int flag;
    shmem_add(&total, 5L, right);
    shmem_fence();
    shmem_atomic_set(&flag, 1, right);
    shmem_wait_until(&flag, SHMEM_CMP_EQ, 1);
    CHECK(total == 5);
    CHECK(shmem_sync(SHMEM_TEAM_WORLD) == 0);
    long theirs = 0;
    shmem_get(&theirs, &total, 1, right);
    CHECK(theirs == 5 && own_overloads_used == 2);

    shmem_finalize();
    return 0;
}
