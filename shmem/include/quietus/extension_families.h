/* The signatures of the extensions that exist for many types. families.h says how a family is written. */
#ifndef QUIETUS_EXTENSION_FAMILIES_H
#define QUIETUS_EXTENSION_FAMILIES_H

#include "families.h"

/* clang-format off */

/* A non-blocking collective that has been started and not yet awaited. */
typedef struct shmemx_req* shmemx_req_h;
#ifdef __cplusplus
#define SHMEMX_REQ_INVALID shmemx_req_h()
#else
#define SHMEMX_REQ_INVALID ((shmemx_req_h)0)
#endif

#define QUIETUS_X_WITH_CTX(D, RESULT, GENERIC, SUFFIX, ...)             \
    D(RESULT, GENERIC, shmemx_##SUFFIX, QUIETUS_NO_HANDLE, __VA_ARGS__) \
    D(RESULT, GENERIC, shmemx_ctx_##SUFFIX, QUIETUS_CTX_HANDLE, __VA_ARGS__)
#define QUIETUS_X_ON_TEAM(D, GENERIC, SUFFIX, ...) D(int, GENERIC, shmemx_##SUFFIX, QUIETUS_TEAM_HANDLE, __VA_ARGS__)

/* Atomics. */
#define QUIETUS_X_UPDATE_FAMILY(D, BEFORE, OP, T)                                                         \
    QUIETUS_X_WITH_CTX(D, void, shmemx_atomic##OP, BEFORE##atomic##OP, T* dest, T value, int pe)          \
    QUIETUS_X_WITH_CTX(D, T, shmemx_atomic_fetch##OP, BEFORE##atomic_fetch##OP, T* dest, T value, int pe) \
    QUIETUS_X_WITH_CTX(D, void, shmemx_atomic_fetch##OP##_nbi, BEFORE##atomic_fetch##OP##_nbi,            \
                       T* fetch, T* dest, T value, int pe)
#define QUIETUS_MINMAX_AMO_FAMILY(D, N, T)    \
    QUIETUS_X_UPDATE_FAMILY(D, N##_, _min, T) \
    QUIETUS_X_UPDATE_FAMILY(D, N##_, _max, T)
#define QUIETUS_FLOATING_AMO_FAMILY(D, N, T) QUIETUS_X_UPDATE_FAMILY(D, N##_, _add, T)

/* Collectives. The type stands before the verb (int_exchange), or "mem" after it. */
#define QUIETUS_NONBLOCKING(D, GENERIC, SUFFIX, ...) \
    QUIETUS_X_ON_TEAM(D, GENERIC, SUFFIX, __VA_ARGS__, shmemx_req_h* request)
#define QUIETUS_X_MOVE_FAMILY(D, BEFORE, AFTER, T)                                                                     \
    QUIETUS_X_ON_TEAM(D, shmemx_exchange, BEFORE##exchange##AFTER,                                                     \
                      T* dest, size_t capacity, size_t* received, const T* source, const size_t* counts)               \
    QUIETUS_NONBLOCKING(D, shmemx_broadcast_nb, BEFORE##broadcast##AFTER##_nb,                                         \
                        T* dest, const T* source, size_t nelems, int PE_root)                                          \
    QUIETUS_NONBLOCKING(D, shmemx_fcollect_nb, BEFORE##fcollect##AFTER##_nb, T* dest, const T* source, size_t nelems)  \
    QUIETUS_NONBLOCKING(D, shmemx_alltoall_nb, BEFORE##alltoall##AFTER##_nb, T* dest, const T* source, size_t nelems)
#define QUIETUS_X_COLLECTIVE_FAMILY(D, N, T) QUIETUS_X_MOVE_FAMILY(D, N##_, , T)
#define QUIETUS_REDUCE_NB(D, BEFORE, OP, T) \
    QUIETUS_NONBLOCKING(D, shmemx_##OP##_nb, BEFORE##OP##_nb, T* dest, const T* source, size_t nreduce)
#define QUIETUS_BITWISE_REDUCE_NB_FAMILY(D, N, T) \
    QUIETUS_REDUCE_NB(D, N##_, and_reduce, T)     \
    QUIETUS_REDUCE_NB(D, N##_, or_reduce, T)      \
    QUIETUS_REDUCE_NB(D, N##_, xor_reduce, T)
#define QUIETUS_MINMAX_REDUCE_NB_FAMILY(D, N, T) \
    QUIETUS_REDUCE_NB(D, N##_, max_reduce, T)    \
    QUIETUS_REDUCE_NB(D, N##_, min_reduce, T)
#define QUIETUS_ARITH_REDUCE_NB_FAMILY(D, N, T) \
    QUIETUS_REDUCE_NB(D, N##_, sum_reduce, T)   \
    QUIETUS_REDUCE_NB(D, N##_, prod_reduce, T)

/* The families that have generic names. ROWS is QUIETUS_EVERY or QUIETUS_DISTINCT. */
#define QUIETUS_EXTENSION_FAMILIES(D, ROWS)                    \
    ROWS##_EXTENDED_AMO(QUIETUS_MINMAX_AMO_FAMILY, D)          \
    QUIETUS_FLOATING_AMO(QUIETUS_FLOATING_AMO_FAMILY, D)       \
    ROWS##_RMA(QUIETUS_X_COLLECTIVE_FAMILY, D)                 \
    ROWS##_BITWISE_REDUCE(QUIETUS_BITWISE_REDUCE_NB_FAMILY, D) \
    ROWS##_RMA(QUIETUS_MINMAX_REDUCE_NB_FAMILY, D)             \
    ROWS##_ARITH_REDUCE(QUIETUS_ARITH_REDUCE_NB_FAMILY, D)

/* clang-format on */

#endif
