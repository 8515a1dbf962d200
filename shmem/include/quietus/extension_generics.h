/* The C11 generic names of the routines in extensions.h. generics.h says how they select. */
#ifndef QUIETUS_EXTENSION_GENERICS_H
#define QUIETUS_EXTENSION_GENERICS_H

#include "generics.h"

/* clang-format off */

#define QUIETUS_X_CASE(OP, TYPENAME, TYPE) , TYPE: shmemx_##TYPENAME##OP
#define QUIETUS_X_CTX_CASE(OP, TYPENAME, TYPE) , TYPE: shmemx_ctx_##TYPENAME##OP
#define QUIETUS_X_SELECT_TEAM(ROWS, OP, ...) \
    _Generic(*QUIETUS_SECOND(__VA_ARGS__, 0) ROWS(QUIETUS_X_CASE, OP))(__VA_ARGS__)
#define QUIETUS_X_SELECT_CTX(ROWS, OP, ...)                                                     \
    _Generic(QUIETUS_FIRST(__VA_ARGS__, 0),                                                     \
        shmem_ctx_t: _Generic(*QUIETUS_AFTER_CTX(__VA_ARGS__, 0) ROWS(QUIETUS_X_CTX_CASE, OP)), \
        default: _Generic(*QUIETUS_AFTER_CTX(__VA_ARGS__, 0) ROWS(QUIETUS_X_CASE, OP)))(__VA_ARGS__)

#define shmemx_atomic_min(...) QUIETUS_X_SELECT_CTX(QUIETUS_DISTINCT_EXTENDED_AMO, _atomic_min, __VA_ARGS__)
#define shmemx_atomic_fetch_min(...) QUIETUS_X_SELECT_CTX(QUIETUS_DISTINCT_EXTENDED_AMO, _atomic_fetch_min, __VA_ARGS__)
#define shmemx_atomic_fetch_min_nbi(...) \
    QUIETUS_X_SELECT_CTX(QUIETUS_DISTINCT_EXTENDED_AMO, _atomic_fetch_min_nbi, __VA_ARGS__)
#define shmemx_atomic_max(...) QUIETUS_X_SELECT_CTX(QUIETUS_DISTINCT_EXTENDED_AMO, _atomic_max, __VA_ARGS__)
#define shmemx_atomic_fetch_max(...) QUIETUS_X_SELECT_CTX(QUIETUS_DISTINCT_EXTENDED_AMO, _atomic_fetch_max, __VA_ARGS__)
#define shmemx_atomic_fetch_max_nbi(...) \
    QUIETUS_X_SELECT_CTX(QUIETUS_DISTINCT_EXTENDED_AMO, _atomic_fetch_max_nbi, __VA_ARGS__)
#define shmemx_atomic_add(...) QUIETUS_X_SELECT_CTX(QUIETUS_FLOATING_AMO, _atomic_add, __VA_ARGS__)
#define shmemx_atomic_fetch_add(...) QUIETUS_X_SELECT_CTX(QUIETUS_FLOATING_AMO, _atomic_fetch_add, __VA_ARGS__)
#define shmemx_atomic_fetch_add_nbi(...) QUIETUS_X_SELECT_CTX(QUIETUS_FLOATING_AMO, _atomic_fetch_add_nbi, __VA_ARGS__)

#define shmemx_exchange(...) QUIETUS_X_SELECT_TEAM(QUIETUS_DISTINCT_RMA, _exchange, __VA_ARGS__)
#define shmemx_broadcast_nb(...) QUIETUS_X_SELECT_TEAM(QUIETUS_DISTINCT_RMA, _broadcast_nb, __VA_ARGS__)
#define shmemx_fcollect_nb(...) QUIETUS_X_SELECT_TEAM(QUIETUS_DISTINCT_RMA, _fcollect_nb, __VA_ARGS__)
#define shmemx_alltoall_nb(...) QUIETUS_X_SELECT_TEAM(QUIETUS_DISTINCT_RMA, _alltoall_nb, __VA_ARGS__)
#define shmemx_and_reduce_nb(...) QUIETUS_X_SELECT_TEAM(QUIETUS_DISTINCT_BITWISE_REDUCE, _and_reduce_nb, __VA_ARGS__)
#define shmemx_or_reduce_nb(...) QUIETUS_X_SELECT_TEAM(QUIETUS_DISTINCT_BITWISE_REDUCE, _or_reduce_nb, __VA_ARGS__)
#define shmemx_xor_reduce_nb(...) QUIETUS_X_SELECT_TEAM(QUIETUS_DISTINCT_BITWISE_REDUCE, _xor_reduce_nb, __VA_ARGS__)
#define shmemx_max_reduce_nb(...) QUIETUS_X_SELECT_TEAM(QUIETUS_DISTINCT_RMA, _max_reduce_nb, __VA_ARGS__)
#define shmemx_min_reduce_nb(...) QUIETUS_X_SELECT_TEAM(QUIETUS_DISTINCT_RMA, _min_reduce_nb, __VA_ARGS__)
#define shmemx_sum_reduce_nb(...) QUIETUS_X_SELECT_TEAM(QUIETUS_DISTINCT_ARITH_REDUCE, _sum_reduce_nb, __VA_ARGS__)
#define shmemx_prod_reduce_nb(...) QUIETUS_X_SELECT_TEAM(QUIETUS_DISTINCT_ARITH_REDUCE, _prod_reduce_nb, __VA_ARGS__)

/* clang-format on */

#endif
