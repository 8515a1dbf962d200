// Barriers, syncs, and the collectives that move data.
#include "races/routines/checks.h"

namespace quietus::races {

#define SET_ARGUMENTS PE_start, logPE_stride, PE_size
#define ACTIVE_SET (ActiveSet{SET_ARGUMENTS, pSync})
#define COLLECTIVE(GROUP, SHAPE, ...) \
    const CheckedCollective check(routine, GROUP, {Buffering::SHAPE, dest, source, __VA_ARGS__})

#define ON_TEAM(SHAPE, COUNT)                      \
    COLLECTIVE(team, SHAPE, COUNT, SIZE_OF(dest)); \
    return library(team, dest, source, COUNT)
#define CHECK_shmem_broadcast(...)                               \
    COLLECTIVE(team, broadcast, nelems, SIZE_OF(dest), PE_root); \
    return library(team, dest, source, nelems, PE_root)
#define CHECK_shmem_alltoalls(...)                                  \
    COLLECTIVE(team, alltoall, nelems, SIZE_OF(dest), 0, dst, sst); \
    return library(team, dest, source, dst, sst, nelems)
#define CHECK_shmem_collect(...) ON_TEAM(collect, nelems)
#define CHECK_shmem_fcollect(...) ON_TEAM(fcollect, nelems)
#define CHECK_shmem_alltoall(...) ON_TEAM(alltoall, nelems)
#define REDUCTION(RESULT, GENERIC, NAME, HANDLE, ...) \
    ROUTINE(RESULT, NAME, (HANDLE() __VA_ARGS__), ON_TEAM(each, nreduce))

QUIETUS_EVERY_RMA(QUIETUS_COLLECTIVE_FAMILY, TYPED_ROUTINE)
QUIETUS_EXCHANGE_FAMILY(TYPED_ROUTINE, , mem, void)
QUIETUS_EVERY_BITWISE_REDUCE(QUIETUS_BITWISE_REDUCE_FAMILY, REDUCTION)
QUIETUS_EVERY_RMA(QUIETUS_MINMAX_REDUCE_FAMILY, REDUCTION)
QUIETUS_EVERY_ARITH_REDUCE(QUIETUS_ARITH_REDUCE_FAMILY, REDUCTION)

#define TO_ALL(RESULT, GENERIC, NAME, HANDLE, ...)                                                                 \
    ROUTINE(RESULT, NAME, (__VA_ARGS__), COLLECTIVE(ACTIVE_SET, each, static_cast<size_t>(nreduce), sizeof *dest); \
            library(dest, source, nreduce, SET_ARGUMENTS, pWrk, pSync))

QUIETUS_OLD_INTEGERS(QUIETUS_BITWISE_TO_ALL_FAMILY, TO_ALL)
QUIETUS_OLD_REALS(QUIETUS_MINMAX_TO_ALL_FAMILY, TO_ALL)
QUIETUS_OLD_NUMBERS(QUIETUS_ARITH_TO_ALL_FAMILY, TO_ALL)

#define OLD_GATHER(SHAPE, BITS)                                                               \
    ROUTINE(void, shmem_##SHAPE##BITS,                                                        \
            (void* dest, const void* source, size_t nelems, QUIETUS_ACTIVE_SET, long* pSync), \
            COLLECTIVE(ACTIVE_SET, SHAPE, nelems, BITS / 8);                                  \
            library(dest, source, nelems, SET_ARGUMENTS, pSync))
#define OLD_EXCHANGES(BITS)                                                                                   \
    OLD_GATHER(collect, BITS)                                                                                 \
    OLD_GATHER(fcollect, BITS)                                                                                \
    OLD_GATHER(alltoall, BITS)                                                                                \
    ROUTINE(void, shmem_broadcast##BITS,                                                                      \
            (void* dest, const void* source, size_t nelems, int root, QUIETUS_ACTIVE_SET, long* pSync),       \
            COLLECTIVE(ACTIVE_SET, broadcast_to_others, nelems, BITS / 8, root);                              \
            library(dest, source, nelems, root, SET_ARGUMENTS, pSync))                                        \
    ROUTINE(void, shmem_alltoalls##BITS,                                                                      \
            (void* dest, const void* source, ptrdiff_t dst, ptrdiff_t sst, size_t nelems, QUIETUS_ACTIVE_SET, \
             long* pSync),                                                                                    \
            COLLECTIVE(ACTIVE_SET, alltoall, nelems, BITS / 8, 0, dst, sst);                                  \
            library(dest, source, dst, sst, nelems, SET_ARGUMENTS, pSync))

QUIETUS_COLLECTIVE_SIZES(OLD_EXCHANGES)

#define SYNC(GROUP, ...)                           \
    const CheckedCollective check(routine, GROUP); \
    return library(__VA_ARGS__)

ROUTINE(void, shmem_sync_all, (), SYNC(SHMEM_TEAM_WORLD))
ROUTINE(int, shmem_team_sync, (shmem_team_t team), SYNC(team, team))
ROUTINE(void, shmem_sync, (QUIETUS_ACTIVE_SET, long* pSync), SYNC(ACTIVE_SET, SET_ARGUMENTS, pSync))
ROUTINE(void, shmem_barrier_all, (), imply_quiet(routine); SYNC(SHMEM_TEAM_WORLD))
ROUTINE(void, shmem_barrier, (QUIETUS_ACTIVE_SET, long* pSync), imply_quiet(routine);
        SYNC(ACTIVE_SET, SET_ARGUMENTS, pSync))

// Fortran's REAL*16 has no routine in C to pass through.
#define REAL16_REDUCTION(OPERATION)                                                                                    \
    FORTRAN_ROUTINE(void, shmem_real16_##OPERATION##_to_all,                                                           \
                    (void* dest, const void* source, const int& nreduce, const int& PE_start, const int& logPE_stride, \
                     const int& PE_size, void* pWrk, void* pSync),                                                     \
                    COLLECTIVE(ACTIVE_SET, each, static_cast<size_t>(nreduce), 16);                                    \
                    library(dest, source, nreduce, SET_ARGUMENTS, pWrk, pSync))

REAL16_REDUCTION(max)
REAL16_REDUCTION(min)
REAL16_REDUCTION(sum)
REAL16_REDUCTION(prod)

}  // namespace quietus::races
