/*
 * The signatures of the routines that exist for many types, each written once. A family calls
 * D(RESULT, GENERIC, NAME, HANDLE, PARAMETERS...), and D makes of that a prototype, its profiling twin or a C++
 * overload. HANDLE() is the leading context or team, if any; the first of PARAMETERS is a pointer to the element type.
 */
#ifndef QUIETUS_FAMILIES_H
#define QUIETUS_FAMILIES_H

#include "types.h"

/* clang-format off */

#define QUIETUS_NO_HANDLE()
#define QUIETUS_CTX_HANDLE() shmem_ctx_t ctx,
#define QUIETUS_TEAM_HANDLE() shmem_team_t team,

#define QUIETUS_PLAIN(D, RESULT, GENERIC, SUFFIX, ...) \
    D(RESULT, GENERIC, shmem_##SUFFIX, QUIETUS_NO_HANDLE, __VA_ARGS__)
#define QUIETUS_WITH_CTX(D, RESULT, GENERIC, SUFFIX, ...)              \
    D(RESULT, GENERIC, shmem_##SUFFIX, QUIETUS_NO_HANDLE, __VA_ARGS__) \
    D(RESULT, GENERIC, shmem_ctx_##SUFFIX, QUIETUS_CTX_HANDLE, __VA_ARGS__)
#define QUIETUS_ON_TEAM(D, GENERIC, SUFFIX, ...) \
    D(int, GENERIC, shmem_##SUFFIX, QUIETUS_TEAM_HANDLE, __VA_ARGS__)
#define QUIETUS_ON_ACTIVE_SET(D, SUFFIX, ...) \
    D(void, , shmem_##SUFFIX, QUIETUS_NO_HANDLE, __VA_ARGS__, long* pSync)
#define QUIETUS_ACTIVE_SET int PE_start, int logPE_stride, int PE_size

/* Remote memory access. The type stands before the verb (long_put), or a size after it (put64, putmem). */
#define QUIETUS_CONTIGUOUS_FAMILY(D, BEFORE, AFTER, T)                                                                 \
    QUIETUS_WITH_CTX(D, void, shmem_put, BEFORE##put##AFTER, T* dest, const T* source, size_t nelems, int pe)          \
    QUIETUS_WITH_CTX(D, void, shmem_get, BEFORE##get##AFTER, T* dest, const T* source, size_t nelems, int pe)          \
    QUIETUS_WITH_CTX(D, void, shmem_put_nbi, BEFORE##put##AFTER##_nbi,                                                 \
                     T* dest, const T* source, size_t nelems, int pe)                                                  \
    QUIETUS_WITH_CTX(D, void, shmem_get_nbi, BEFORE##get##AFTER##_nbi,                                                 \
                     T* dest, const T* source, size_t nelems, int pe)                                                  \
    QUIETUS_WITH_CTX(D, void, shmem_put_signal, BEFORE##put##AFTER##_signal,                                           \
                     T* dest, const T* source, size_t nelems, uint64_t* sig_addr, uint64_t signal, int sig_op, int pe) \
    QUIETUS_WITH_CTX(D, void, shmem_put_signal_nbi, BEFORE##put##AFTER##_signal_nbi,                                   \
                     T* dest, const T* source, size_t nelems, uint64_t* sig_addr, uint64_t signal, int sig_op, int pe)
#define QUIETUS_STRIDED_FAMILY(D, BEFORE, AFTER, T)                                                                \
    QUIETUS_WITH_CTX(D, void, shmem_iput, BEFORE##iput##AFTER,                                                     \
                     T* dest, const T* source, ptrdiff_t dst, ptrdiff_t sst, size_t nelems, int pe)                \
    QUIETUS_WITH_CTX(D, void, shmem_iget, BEFORE##iget##AFTER,                                                     \
                     T* dest, const T* source, ptrdiff_t dst, ptrdiff_t sst, size_t nelems, int pe)                \
    QUIETUS_WITH_CTX(D, void, shmem_ibput, BEFORE##ibput##AFTER,                                                   \
                     T* dest, const T* source, ptrdiff_t dst, ptrdiff_t sst, size_t bsize, size_t nblocks, int pe) \
    QUIETUS_WITH_CTX(D, void, shmem_ibget, BEFORE##ibget##AFTER,                                                   \
                     T* dest, const T* source, ptrdiff_t dst, ptrdiff_t sst, size_t bsize, size_t nblocks, int pe)
#define QUIETUS_RMA_FAMILY(D, N, T)                                     \
    QUIETUS_WITH_CTX(D, void, shmem_p, N##_p, T* dest, T value, int pe) \
    QUIETUS_WITH_CTX(D, T, shmem_g, N##_g, const T* source, int pe)     \
    QUIETUS_CONTIGUOUS_FAMILY(D, N##_, , T)                             \
    QUIETUS_STRIDED_FAMILY(D, N##_, , T)

/* Atomics. */
#define QUIETUS_EXTENDED_AMO_FAMILY(D, N, T)                                                                   \
    QUIETUS_WITH_CTX(D, T, shmem_atomic_fetch, N##_atomic_fetch, const T* source, int pe)                      \
    QUIETUS_WITH_CTX(D, void, shmem_atomic_set, N##_atomic_set, T* dest, T value, int pe)                      \
    QUIETUS_WITH_CTX(D, T, shmem_atomic_swap, N##_atomic_swap, T* dest, T value, int pe)                       \
    QUIETUS_WITH_CTX(D, void, shmem_atomic_fetch_nbi, N##_atomic_fetch_nbi, T* fetch, const T* source, int pe) \
    QUIETUS_WITH_CTX(D, void, shmem_atomic_swap_nbi, N##_atomic_swap_nbi, T* fetch, T* dest, T value, int pe)
#define QUIETUS_UPDATE_FAMILY(D, BEFORE, OP, T)                                                        \
    QUIETUS_WITH_CTX(D, void, shmem_atomic##OP, BEFORE##atomic##OP, T* dest, T value, int pe)          \
    QUIETUS_WITH_CTX(D, T, shmem_atomic_fetch##OP, BEFORE##atomic_fetch##OP, T* dest, T value, int pe) \
    QUIETUS_WITH_CTX(D, void, shmem_atomic_fetch##OP##_nbi, BEFORE##atomic_fetch##OP##_nbi,            \
                     T* fetch, T* dest, T value, int pe)
#define QUIETUS_AMO_FAMILY(D, N, T)                                                                              \
    QUIETUS_WITH_CTX(D, T, shmem_atomic_compare_swap, N##_atomic_compare_swap, T* dest, T cond, T value, int pe) \
    QUIETUS_WITH_CTX(D, void, shmem_atomic_compare_swap_nbi, N##_atomic_compare_swap_nbi,                        \
                     T* fetch, T* dest, T cond, T value, int pe)                                                 \
    QUIETUS_WITH_CTX(D, void, shmem_atomic_inc, N##_atomic_inc, T* dest, int pe)                                 \
    QUIETUS_WITH_CTX(D, T, shmem_atomic_fetch_inc, N##_atomic_fetch_inc, T* dest, int pe)                        \
    QUIETUS_WITH_CTX(D, void, shmem_atomic_fetch_inc_nbi, N##_atomic_fetch_inc_nbi, T* fetch, T* dest, int pe)   \
    QUIETUS_UPDATE_FAMILY(D, N##_, _add, T)
#define QUIETUS_BITWISE_AMO_FAMILY(D, N, T) \
    QUIETUS_UPDATE_FAMILY(D, N##_, _and, T) \
    QUIETUS_UPDATE_FAMILY(D, N##_, _or, T)  \
    QUIETUS_UPDATE_FAMILY(D, N##_, _xor, T)
#define QUIETUS_OLD_EXTENDED_AMO_FAMILY(D, N, T)                         \
    QUIETUS_PLAIN(D, T, shmem_fetch, N##_fetch, const T* source, int pe) \
    QUIETUS_PLAIN(D, void, shmem_set, N##_set, T* dest, T value, int pe) \
    QUIETUS_PLAIN(D, T, shmem_swap, N##_swap, T* dest, T value, int pe)
#define QUIETUS_OLD_AMO_FAMILY(D, N, T)                                           \
    QUIETUS_PLAIN(D, T, shmem_cswap, N##_cswap, T* dest, T cond, T value, int pe) \
    QUIETUS_PLAIN(D, T, shmem_finc, N##_finc, T* dest, int pe)                    \
    QUIETUS_PLAIN(D, void, shmem_inc, N##_inc, T* dest, int pe)                   \
    QUIETUS_PLAIN(D, T, shmem_fadd, N##_fadd, T* dest, T value, int pe)           \
    QUIETUS_PLAIN(D, void, shmem_add, N##_add, T* dest, T value, int pe)

/* Waits and tests. ALL is the result of the forms that concern every element. */
#define QUIETUS_WATCH_FAMILY(D, BEFORE, VERB, ALL, T)                                                \
    QUIETUS_PLAIN(D, ALL, shmem_##VERB, BEFORE##VERB, T* ivar, int cmp, T cmp_value)                 \
    QUIETUS_PLAIN(D, ALL, shmem_##VERB##_all, BEFORE##VERB##_all,                                    \
                  T* ivars, size_t nelems, const int* status, int cmp, T cmp_value)                  \
    QUIETUS_PLAIN(D, size_t, shmem_##VERB##_any, BEFORE##VERB##_any,                                 \
                  T* ivars, size_t nelems, const int* status, int cmp, T cmp_value)                  \
    QUIETUS_PLAIN(D, size_t, shmem_##VERB##_some, BEFORE##VERB##_some,                               \
                  T* ivars, size_t nelems, size_t* indices, const int* status, int cmp, T cmp_value) \
    QUIETUS_PLAIN(D, ALL, shmem_##VERB##_all_vector, BEFORE##VERB##_all_vector,                      \
                  T* ivars, size_t nelems, const int* status, int cmp, const T* cmp_values)          \
    QUIETUS_PLAIN(D, size_t, shmem_##VERB##_any_vector, BEFORE##VERB##_any_vector,                   \
                  T* ivars, size_t nelems, const int* status, int cmp, const T* cmp_values)          \
    QUIETUS_PLAIN(D, size_t, shmem_##VERB##_some_vector, BEFORE##VERB##_some_vector,                 \
                  T* ivars, size_t nelems, size_t* indices, const int* status, int cmp, const T* cmp_values)
#define QUIETUS_SYNC_FAMILY(D, N, T)                   \
    QUIETUS_WATCH_FAMILY(D, N##_, wait_until, void, T) \
    QUIETUS_WATCH_FAMILY(D, N##_, test, int, T)
#define QUIETUS_OLD_WAIT_FAMILY(D, N, T) QUIETUS_PLAIN(D, void, , N##_wait, T* ivar, T cmp_value)

/* Collectives on teams. */
#define QUIETUS_EXCHANGE_FAMILY(D, BEFORE, AFTER, T)                                                     \
    QUIETUS_ON_TEAM(D, shmem_broadcast, BEFORE##broadcast##AFTER,                                        \
                    T* dest, const T* source, size_t nelems, int PE_root)                                \
    QUIETUS_ON_TEAM(D, shmem_collect, BEFORE##collect##AFTER, T* dest, const T* source, size_t nelems)   \
    QUIETUS_ON_TEAM(D, shmem_fcollect, BEFORE##fcollect##AFTER, T* dest, const T* source, size_t nelems) \
    QUIETUS_ON_TEAM(D, shmem_alltoall, BEFORE##alltoall##AFTER, T* dest, const T* source, size_t nelems) \
    QUIETUS_ON_TEAM(D, shmem_alltoalls, BEFORE##alltoalls##AFTER,                                        \
                    T* dest, const T* source, ptrdiff_t dst, ptrdiff_t sst, size_t nelems)
#define QUIETUS_COLLECTIVE_FAMILY(D, N, T) QUIETUS_EXCHANGE_FAMILY(D, N##_, , T)
#define QUIETUS_REDUCE(D, GENERIC, SUFFIX, T) \
    QUIETUS_ON_TEAM(D, GENERIC, SUFFIX, T* dest, const T* source, size_t nreduce)
#define QUIETUS_BITWISE_REDUCE_FAMILY(D, N, T)             \
    QUIETUS_REDUCE(D, shmem_and_reduce, N##_and_reduce, T) \
    QUIETUS_REDUCE(D, shmem_or_reduce, N##_or_reduce, T)   \
    QUIETUS_REDUCE(D, shmem_xor_reduce, N##_xor_reduce, T)
#define QUIETUS_MINMAX_REDUCE_FAMILY(D, N, T)              \
    QUIETUS_REDUCE(D, shmem_max_reduce, N##_max_reduce, T) \
    QUIETUS_REDUCE(D, shmem_min_reduce, N##_min_reduce, T)
#define QUIETUS_ARITH_REDUCE_FAMILY(D, N, T)                 \
    QUIETUS_REDUCE(D, shmem_sum_reduce, N##_sum_reduce, T)   \
    QUIETUS_REDUCE(D, shmem_prod_reduce, N##_prod_reduce, T) \
    QUIETUS_REDUCE(D, shmem_sum_inscan, N##_sum_inscan, T)   \
    QUIETUS_REDUCE(D, shmem_sum_exscan, N##_sum_exscan, T)

/* Collectives on active sets. */
#define QUIETUS_OLD_EXCHANGE_FAMILY(D, BITS)                                                                    \
    QUIETUS_ON_ACTIVE_SET(D, broadcast##BITS,                                                                   \
                          void* dest, const void* source, size_t nelems, int PE_root, QUIETUS_ACTIVE_SET)       \
    QUIETUS_ON_ACTIVE_SET(D, collect##BITS, void* dest, const void* source, size_t nelems, QUIETUS_ACTIVE_SET)  \
    QUIETUS_ON_ACTIVE_SET(D, fcollect##BITS, void* dest, const void* source, size_t nelems, QUIETUS_ACTIVE_SET) \
    QUIETUS_ON_ACTIVE_SET(D, alltoall##BITS, void* dest, const void* source, size_t nelems, QUIETUS_ACTIVE_SET) \
    QUIETUS_ON_ACTIVE_SET(D, alltoalls##BITS, void* dest, const void* source, ptrdiff_t dst, ptrdiff_t sst,     \
                          size_t nelems, QUIETUS_ACTIVE_SET)
#define QUIETUS_TO_ALL(D, SUFFIX, T) \
    QUIETUS_ON_ACTIVE_SET(D, SUFFIX, T* dest, const T* source, int nreduce, QUIETUS_ACTIVE_SET, T* pWrk)
#define QUIETUS_BITWISE_TO_ALL_FAMILY(D, N, T) \
    QUIETUS_TO_ALL(D, N##_and_to_all, T) QUIETUS_TO_ALL(D, N##_or_to_all, T) QUIETUS_TO_ALL(D, N##_xor_to_all, T)
#define QUIETUS_MINMAX_TO_ALL_FAMILY(D, N, T) QUIETUS_TO_ALL(D, N##_max_to_all, T) QUIETUS_TO_ALL(D, N##_min_to_all, T)
#define QUIETUS_ARITH_TO_ALL_FAMILY(D, N, T) QUIETUS_TO_ALL(D, N##_sum_to_all, T) QUIETUS_TO_ALL(D, N##_prod_to_all, T)

/* The families that have generic names. ROWS is QUIETUS_EVERY or QUIETUS_DISTINCT. */
#define QUIETUS_GENERIC_FAMILIES(D, ROWS)                   \
    ROWS##_RMA(QUIETUS_RMA_FAMILY, D)                       \
    ROWS##_EXTENDED_AMO(QUIETUS_EXTENDED_AMO_FAMILY, D)     \
    ROWS##_AMO(QUIETUS_AMO_FAMILY, D)                       \
    ROWS##_BITWISE_AMO(QUIETUS_BITWISE_AMO_FAMILY, D)       \
    ROWS##_SYNC(QUIETUS_SYNC_FAMILY, D)                     \
    ROWS##_RMA(QUIETUS_COLLECTIVE_FAMILY, D)                \
    ROWS##_BITWISE_REDUCE(QUIETUS_BITWISE_REDUCE_FAMILY, D) \
    ROWS##_RMA(QUIETUS_MINMAX_REDUCE_FAMILY, D)             \
    ROWS##_ARITH_REDUCE(QUIETUS_ARITH_REDUCE_FAMILY, D)     \
    ROWS##_EXTENDED_AMO(QUIETUS_OLD_EXTENDED_AMO_FAMILY, D) \
    ROWS##_AMO(QUIETUS_OLD_AMO_FAMILY, D)

/* clang-format on */

#endif
