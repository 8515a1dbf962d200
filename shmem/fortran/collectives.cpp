// Fortran: the collectives, all on active sets.
#include <cstring>

#include "shmem/api/reductions.h"
#include "shmem/fortran/entry.h"

namespace quietus::fortran {
namespace {

// Copies each element, since neither a COMMON block nor the library's own buffers need be aligned to 16 bytes.
template <Real16 (*combine)(Real16, Real16)>
void fold(void* out, const void* a, const void* b, size_t elements) {
    for (size_t offset = 0; offset < elements * sizeof(Real16); offset += sizeof(Real16)) {
        Real16 left;
        Real16 right;
        std::memcpy(&left, static_cast<const char*>(a) + offset, sizeof left);
        std::memcpy(&right, static_cast<const char*>(b) + offset, sizeof right);
        const Real16 result = combine(left, right);
        std::memcpy(static_cast<char*>(out) + offset, &result, sizeof result);
    }
}

// Fortran's pSync holds default INTEGERs, so it is shorter and less aligned than C's. The library never touches it.
using SyncArray = long*;

}  // namespace

#define ACTIVE_SET Integer pe_start, Integer log_pe_stride, Integer pe_size
#define ACTIVE_SET_VALUES pe_start, log_pe_stride, pe_size

FORTRAN_ENTRY(void, shmem_barrier_all, (), pshmem_barrier_all())
FORTRAN_ENTRY(void, shmem_barrier, (ACTIVE_SET, SyncArray sync), pshmem_barrier(ACTIVE_SET_VALUES, sync))

#define GATHER(NAME, C_NAME)                                                                                \
    FORTRAN_ENTRY(void, NAME, (void* dest, const void* source, Integer nelems, ACTIVE_SET, SyncArray sync), \
                  C_NAME(dest, source, count(nelems), ACTIVE_SET_VALUES, sync))

#define BROADCAST_AND_COLLECTS(SUFFIX, BITS)                                                                  \
    FORTRAN_ENTRY(void, shmem_broadcast##SUFFIX,                                                              \
                  (void* dest, const void* source, Integer nelems, Integer root, ACTIVE_SET, SyncArray sync), \
                  pshmem_broadcast##BITS(dest, source, count(nelems), root, ACTIVE_SET_VALUES, sync))         \
    GATHER(shmem_collect##SUFFIX, pshmem_collect##BITS)                                                       \
    GATHER(shmem_fcollect##SUFFIX, pshmem_fcollect##BITS)

#define ALLTOALLS(BITS)                                                                                         \
    GATHER(shmem_alltoall##BITS, pshmem_alltoall##BITS)                                                         \
    FORTRAN_ENTRY(                                                                                              \
        void, shmem_alltoalls##BITS,                                                                            \
        (void* dest, const void* source, Integer dst, Integer sst, Integer nelems, ACTIVE_SET, SyncArray sync), \
        pshmem_alltoalls##BITS(dest, source, dst, sst, count(nelems), ACTIVE_SET_VALUES, sync))

QUIETUS_FORTRAN_COLLECTIVE_SIZES(BROADCAST_AND_COLLECTS)
QUIETUS_COLLECTIVE_SIZES(ALLTOALLS)

#define REDUCTION(OPERATION, KIND, TYPENAME, TYPE)                                                            \
    FORTRAN_ENTRY(void, shmem_##KIND##_##OPERATION##_to_all,                                                  \
                  (TYPE * dest, const TYPE* source, Integer nreduce, ACTIVE_SET, TYPE* work, SyncArray sync), \
                  pshmem_##TYPENAME##_##OPERATION##_to_all(dest, source, nreduce, ACTIVE_SET_VALUES, work, sync))

#define BITWISE_REDUCTIONS(...) REDUCTION(and, __VA_ARGS__) REDUCTION(or, __VA_ARGS__) REDUCTION(xor, __VA_ARGS__)
#define MINMAX_REDUCTIONS(...) REDUCTION(max, __VA_ARGS__) REDUCTION(min, __VA_ARGS__)
#define ARITH_REDUCTIONS(...) REDUCTION(sum, __VA_ARGS__) REDUCTION(prod, __VA_ARGS__)

QUIETUS_FORTRAN_INTEGER_KINDS(BITWISE_REDUCTIONS)
QUIETUS_FORTRAN_INTEGER_KINDS(MINMAX_REDUCTIONS)
QUIETUS_FORTRAN_INTEGER_KINDS(ARITH_REDUCTIONS)
QUIETUS_FORTRAN_REAL_KINDS(MINMAX_REDUCTIONS)
QUIETUS_FORTRAN_REAL_KINDS(ARITH_REDUCTIONS)
QUIETUS_FORTRAN_COMPLEX_KINDS(ARITH_REDUCTIONS)

#define REAL16_REDUCTION(OPERATION)                                                                              \
    FORTRAN_ENTRY(void, shmem_real16_##OPERATION##_to_all,                                                       \
                  (void* dest, const void* source, Integer nreduce, ACTIVE_SET, void* /*work*/, SyncArray sync), \
                  reduce_to_all(dest, source, nreduce, sizeof(Real16), fold<OPERATION>, ACTIVE_SET_VALUES, sync))

REAL16_REDUCTION(max)
REAL16_REDUCTION(min)
REAL16_REDUCTION(sum)
REAL16_REDUCTION(prod)

}  // namespace quietus::fortran
