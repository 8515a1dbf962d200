// Fortran: puts, gets, atomics, waits, ordering and locks.
#include "shmem/fortran/entry.h"
#include "shmem/locks/locks.h"

namespace quietus::fortran {

#define TRANSFER(NAME, C_NAME)                                                              \
    FORTRAN_ENTRY(void, NAME, (void* dest, const void* source, Integer nelems, Integer pe), \
                  C_NAME(dest, source, count(nelems), pe))

// Nothing tells a private array from the compiler's copy of a section, so a transfer of either ends within the call.
#define NONBLOCKING(NAME, C_NAME, LOCAL) TRANSFER(NAME, (is_symmetric(LOCAL) ? C_NAME##_nbi : C_NAME))

#define STRIDED(NAME, C_NAME)                                                                                         \
    FORTRAN_ENTRY(void, NAME, (void* dest, const void* source, Integer dst, Integer sst, Integer nelems, Integer pe), \
                  C_NAME(dest, source, dst, sst, count(nelems), pe))

// A name has either a type before the verb or a size after it.
#define CONTIGUOUS_TRANSFERS(PREFIX, SUFFIX, C_SUFFIX)                   \
    TRANSFER(PREFIX##put##SUFFIX, pshmem_put##C_SUFFIX)                  \
    TRANSFER(PREFIX##get##SUFFIX, pshmem_get##C_SUFFIX)                  \
    NONBLOCKING(PREFIX##put##SUFFIX##_nbi, pshmem_put##C_SUFFIX, source) \
    NONBLOCKING(PREFIX##get##SUFFIX##_nbi, pshmem_get##C_SUFFIX, dest)

#define ALL_TRANSFERS(PREFIX, SUFFIX, BITS)          \
    CONTIGUOUS_TRANSFERS(PREFIX, SUFFIX, BITS)       \
    STRIDED(PREFIX##iput##SUFFIX, pshmem_iput##BITS) \
    STRIDED(PREFIX##iget##SUFFIX, pshmem_iget##BITS)

#define TYPED_TRANSFERS(NAME, BITS) ALL_TRANSFERS(shmem_##NAME##_, , BITS)
#define SIZED_TRANSFERS(SUFFIX, BITS) ALL_TRANSFERS(shmem_, SUFFIX, BITS)

QUIETUS_FORTRAN_RMA_TYPES(TYPED_TRANSFERS)
QUIETUS_FORTRAN_RMA_SIZES(SIZED_TRANSFERS)
CONTIGUOUS_TRANSFERS(shmem_, mem, mem)
CONTIGUOUS_TRANSFERS(shmem_character_, , mem)
TRANSFER(shmem_put, pshmem_put64)

#define SWAP(NAME, TYPENAME, TYPE)                                          \
    FORTRAN_ENTRY(TYPE, NAME, (TYPE * dest, const TYPE& value, Integer pe), \
                  return pshmem_##TYPENAME##_atomic_swap(dest, value, pe))

#define MOVING_ATOMICS(KIND, TYPENAME, TYPE)                                              \
    FORTRAN_ENTRY(TYPE, shmem_##KIND##_fetch, (const TYPE* source, Integer pe),           \
                  return pshmem_##TYPENAME##_atomic_fetch(source, pe))                    \
    FORTRAN_ENTRY(void, shmem_##KIND##_set, (TYPE * dest, const TYPE& value, Integer pe), \
                  pshmem_##TYPENAME##_atomic_set(dest, value, pe))                        \
    SWAP(shmem_##KIND##_swap, TYPENAME, TYPE)

#define INTEGER_ATOMICS(KIND, TYPENAME, TYPE)                                                                 \
    FORTRAN_ENTRY(TYPE, shmem_##KIND##_cswap, (TYPE * dest, const TYPE& cond, const TYPE& value, Integer pe), \
                  return pshmem_##TYPENAME##_atomic_compare_swap(dest, cond, value, pe))                      \
    FORTRAN_ENTRY(TYPE, shmem_##KIND##_fadd, (TYPE * dest, const TYPE& value, Integer pe),                    \
                  return pshmem_##TYPENAME##_atomic_fetch_add(dest, value, pe))                               \
    FORTRAN_ENTRY(void, shmem_##KIND##_add, (TYPE * dest, const TYPE& value, Integer pe),                     \
                  pshmem_##TYPENAME##_atomic_add(dest, value, pe))                                            \
    FORTRAN_ENTRY(TYPE, shmem_##KIND##_finc, (TYPE * dest, Integer pe),                                       \
                  return pshmem_##TYPENAME##_atomic_fetch_inc(dest, pe))                                      \
    FORTRAN_ENTRY(void, shmem_##KIND##_inc, (TYPE * dest, Integer pe), pshmem_##TYPENAME##_atomic_inc(dest, pe))

#define WAITS(PREFIX, TYPENAME, TYPE)                                                          \
    FORTRAN_ENTRY(void, PREFIX##wait, (TYPE * ivar, const TYPE& cmp_value),                    \
                  pshmem_##TYPENAME##_wait_until(ivar, SHMEM_CMP_NE, cmp_value))               \
    FORTRAN_ENTRY(void, PREFIX##wait_until, (TYPE * ivar, Integer cmp, const TYPE& cmp_value), \
                  pshmem_##TYPENAME##_wait_until(ivar, cmp, cmp_value))

#define KIND_WAITS(KIND, TYPENAME, TYPE) WAITS(shmem_##KIND##_, TYPENAME, TYPE)

QUIETUS_FORTRAN_INTEGER_KINDS(MOVING_ATOMICS)
QUIETUS_FORTRAN_REAL_KINDS(MOVING_ATOMICS)
QUIETUS_FORTRAN_INTEGER_KINDS(INTEGER_ATOMICS)
SWAP(shmem_swap, int, int)

QUIETUS_FORTRAN_INTEGER_KINDS(KIND_WAITS)
WAITS(shmem_, int, int)

FORTRAN_ENTRY(void, shmem_fence, (), pshmem_fence())
FORTRAN_ENTRY(void, shmem_quiet, (), pshmem_quiet())

// A lock is one default INTEGER, half of what the C routines take, and the word beside it is the program's.
FORTRAN_ENTRY(void, shmem_set_lock, (int* lock), set_lock(lock))
FORTRAN_ENTRY(int, shmem_test_lock, (int* lock), return test_lock(lock))
FORTRAN_ENTRY(void, shmem_clear_lock, (int* lock), clear_lock(lock))

}  // namespace quietus::fortran
