/* The C11 generic names. Each selects a typed routine by what its first pointer argument points to. */
#ifndef QUIETUS_GENERICS_H
#define QUIETUS_GENERICS_H

#include "types.h"

/* clang-format off */

#define QUIETUS_FIRST(first, ...) (first)
#define QUIETUS_SECOND(first, second, ...) (second)
#define QUIETUS_FIFTH(first, second, third, fourth, fifth, ...) fifth
#define QUIETUS_CASE(OP, TYPENAME, TYPE) , TYPE: shmem_##TYPENAME##OP
#define QUIETUS_CTX_CASE(OP, TYPENAME, TYPE) , TYPE: shmem_ctx_##TYPENAME##OP

/* The extra argument is there because ISO C wants at least one for every ellipsis. */
#define QUIETUS_SELECT(ROWS, OP, ...) _Generic(*QUIETUS_FIRST(__VA_ARGS__, 0) ROWS(QUIETUS_CASE, OP))(__VA_ARGS__)
#define QUIETUS_SELECT_TEAM(ROWS, OP, ...) _Generic(*QUIETUS_SECOND(__VA_ARGS__, 0) ROWS(QUIETUS_CASE, OP))(__VA_ARGS__)

/* Both branches must compile whether or not a context comes first, so both look at the same pointer. */
#define QUIETUS_AFTER_CTX(first, second, ...) _Generic((first), shmem_ctx_t: (second), default: (first))
#define QUIETUS_SELECT_CTX(ROWS, OP, ...)                                                     \
    _Generic(QUIETUS_FIRST(__VA_ARGS__, 0),                                                   \
        shmem_ctx_t: _Generic(*QUIETUS_AFTER_CTX(__VA_ARGS__, 0) ROWS(QUIETUS_CTX_CASE, OP)), \
        default: _Generic(*QUIETUS_AFTER_CTX(__VA_ARGS__, 0) ROWS(QUIETUS_CASE, OP)))(__VA_ARGS__)

/* These names are functions too. Choosing by the number of arguments lets a profiler define them as usual. */
#define shmem_sync(...) QUIETUS_FIFTH(__VA_ARGS__, shmem_sync, shmem_sync, shmem_sync, shmem_team_sync, 0)(__VA_ARGS__)
#define shmem_signal_add(...) QUIETUS_FIFTH(__VA_ARGS__, shmem_ctx_signal_add, shmem_signal_add, 0)(__VA_ARGS__)
#define shmem_signal_set(...) QUIETUS_FIFTH(__VA_ARGS__, shmem_ctx_signal_set, shmem_signal_set, 0)(__VA_ARGS__)

#define shmem_p(...) QUIETUS_SELECT_CTX(QUIETUS_DISTINCT_RMA, _p, __VA_ARGS__)
#define shmem_g(...) QUIETUS_SELECT_CTX(QUIETUS_DISTINCT_RMA, _g, __VA_ARGS__)
#define shmem_put(...) QUIETUS_SELECT_CTX(QUIETUS_DISTINCT_RMA, _put, __VA_ARGS__)
#define shmem_get(...) QUIETUS_SELECT_CTX(QUIETUS_DISTINCT_RMA, _get, __VA_ARGS__)
#define shmem_put_nbi(...) QUIETUS_SELECT_CTX(QUIETUS_DISTINCT_RMA, _put_nbi, __VA_ARGS__)
#define shmem_get_nbi(...) QUIETUS_SELECT_CTX(QUIETUS_DISTINCT_RMA, _get_nbi, __VA_ARGS__)
#define shmem_iput(...) QUIETUS_SELECT_CTX(QUIETUS_DISTINCT_RMA, _iput, __VA_ARGS__)
#define shmem_iget(...) QUIETUS_SELECT_CTX(QUIETUS_DISTINCT_RMA, _iget, __VA_ARGS__)
#define shmem_ibput(...) QUIETUS_SELECT_CTX(QUIETUS_DISTINCT_RMA, _ibput, __VA_ARGS__)
#define shmem_ibget(...) QUIETUS_SELECT_CTX(QUIETUS_DISTINCT_RMA, _ibget, __VA_ARGS__)
#define shmem_put_signal(...) QUIETUS_SELECT_CTX(QUIETUS_DISTINCT_RMA, _put_signal, __VA_ARGS__)
#define shmem_put_signal_nbi(...) QUIETUS_SELECT_CTX(QUIETUS_DISTINCT_RMA, _put_signal_nbi, __VA_ARGS__)

#define shmem_atomic_fetch(...) QUIETUS_SELECT_CTX(QUIETUS_DISTINCT_EXTENDED_AMO, _atomic_fetch, __VA_ARGS__)
#define shmem_atomic_set(...) QUIETUS_SELECT_CTX(QUIETUS_DISTINCT_EXTENDED_AMO, _atomic_set, __VA_ARGS__)
#define shmem_atomic_swap(...) QUIETUS_SELECT_CTX(QUIETUS_DISTINCT_EXTENDED_AMO, _atomic_swap, __VA_ARGS__)
#define shmem_atomic_fetch_nbi(...) QUIETUS_SELECT_CTX(QUIETUS_DISTINCT_EXTENDED_AMO, _atomic_fetch_nbi, __VA_ARGS__)
#define shmem_atomic_swap_nbi(...) QUIETUS_SELECT_CTX(QUIETUS_DISTINCT_EXTENDED_AMO, _atomic_swap_nbi, __VA_ARGS__)
#define shmem_atomic_compare_swap(...) QUIETUS_SELECT_CTX(QUIETUS_DISTINCT_AMO, _atomic_compare_swap, __VA_ARGS__)
#define shmem_atomic_compare_swap_nbi(...) \
    QUIETUS_SELECT_CTX(QUIETUS_DISTINCT_AMO, _atomic_compare_swap_nbi, __VA_ARGS__)
#define shmem_atomic_inc(...) QUIETUS_SELECT_CTX(QUIETUS_DISTINCT_AMO, _atomic_inc, __VA_ARGS__)
#define shmem_atomic_fetch_inc(...) QUIETUS_SELECT_CTX(QUIETUS_DISTINCT_AMO, _atomic_fetch_inc, __VA_ARGS__)
#define shmem_atomic_fetch_inc_nbi(...) QUIETUS_SELECT_CTX(QUIETUS_DISTINCT_AMO, _atomic_fetch_inc_nbi, __VA_ARGS__)
#define shmem_atomic_add(...) QUIETUS_SELECT_CTX(QUIETUS_DISTINCT_AMO, _atomic_add, __VA_ARGS__)
#define shmem_atomic_fetch_add(...) QUIETUS_SELECT_CTX(QUIETUS_DISTINCT_AMO, _atomic_fetch_add, __VA_ARGS__)
#define shmem_atomic_fetch_add_nbi(...) QUIETUS_SELECT_CTX(QUIETUS_DISTINCT_AMO, _atomic_fetch_add_nbi, __VA_ARGS__)
#define shmem_atomic_and(...) QUIETUS_SELECT_CTX(QUIETUS_DISTINCT_BITWISE_AMO, _atomic_and, __VA_ARGS__)
#define shmem_atomic_fetch_and(...) QUIETUS_SELECT_CTX(QUIETUS_DISTINCT_BITWISE_AMO, _atomic_fetch_and, __VA_ARGS__)
#define shmem_atomic_fetch_and_nbi(...) \
    QUIETUS_SELECT_CTX(QUIETUS_DISTINCT_BITWISE_AMO, _atomic_fetch_and_nbi, __VA_ARGS__)
#define shmem_atomic_or(...) QUIETUS_SELECT_CTX(QUIETUS_DISTINCT_BITWISE_AMO, _atomic_or, __VA_ARGS__)
#define shmem_atomic_fetch_or(...) QUIETUS_SELECT_CTX(QUIETUS_DISTINCT_BITWISE_AMO, _atomic_fetch_or, __VA_ARGS__)
#define shmem_atomic_fetch_or_nbi(...) \
    QUIETUS_SELECT_CTX(QUIETUS_DISTINCT_BITWISE_AMO, _atomic_fetch_or_nbi, __VA_ARGS__)
#define shmem_atomic_xor(...) QUIETUS_SELECT_CTX(QUIETUS_DISTINCT_BITWISE_AMO, _atomic_xor, __VA_ARGS__)
#define shmem_atomic_fetch_xor(...) QUIETUS_SELECT_CTX(QUIETUS_DISTINCT_BITWISE_AMO, _atomic_fetch_xor, __VA_ARGS__)
#define shmem_atomic_fetch_xor_nbi(...) \
    QUIETUS_SELECT_CTX(QUIETUS_DISTINCT_BITWISE_AMO, _atomic_fetch_xor_nbi, __VA_ARGS__)

#define shmem_fetch(...) QUIETUS_SELECT(QUIETUS_DISTINCT_EXTENDED_AMO, _fetch, __VA_ARGS__)
#define shmem_set(...) QUIETUS_SELECT(QUIETUS_DISTINCT_EXTENDED_AMO, _set, __VA_ARGS__)
#define shmem_swap(...) QUIETUS_SELECT(QUIETUS_DISTINCT_EXTENDED_AMO, _swap, __VA_ARGS__)
#define shmem_cswap(...) QUIETUS_SELECT(QUIETUS_DISTINCT_AMO, _cswap, __VA_ARGS__)
#define shmem_finc(...) QUIETUS_SELECT(QUIETUS_DISTINCT_AMO, _finc, __VA_ARGS__)
#define shmem_inc(...) QUIETUS_SELECT(QUIETUS_DISTINCT_AMO, _inc, __VA_ARGS__)
#define shmem_fadd(...) QUIETUS_SELECT(QUIETUS_DISTINCT_AMO, _fadd, __VA_ARGS__)
#define shmem_add(...) QUIETUS_SELECT(QUIETUS_DISTINCT_AMO, _add, __VA_ARGS__)

#define shmem_wait_until(...) QUIETUS_SELECT(QUIETUS_DISTINCT_SYNC, _wait_until, __VA_ARGS__)
#define shmem_wait_until_all(...) QUIETUS_SELECT(QUIETUS_DISTINCT_SYNC, _wait_until_all, __VA_ARGS__)
#define shmem_wait_until_any(...) QUIETUS_SELECT(QUIETUS_DISTINCT_SYNC, _wait_until_any, __VA_ARGS__)
#define shmem_wait_until_some(...) QUIETUS_SELECT(QUIETUS_DISTINCT_SYNC, _wait_until_some, __VA_ARGS__)
#define shmem_wait_until_all_vector(...) QUIETUS_SELECT(QUIETUS_DISTINCT_SYNC, _wait_until_all_vector, __VA_ARGS__)
#define shmem_wait_until_any_vector(...) QUIETUS_SELECT(QUIETUS_DISTINCT_SYNC, _wait_until_any_vector, __VA_ARGS__)
#define shmem_wait_until_some_vector(...) QUIETUS_SELECT(QUIETUS_DISTINCT_SYNC, _wait_until_some_vector, __VA_ARGS__)
#define shmem_test(...) QUIETUS_SELECT(QUIETUS_DISTINCT_SYNC, _test, __VA_ARGS__)
#define shmem_test_all(...) QUIETUS_SELECT(QUIETUS_DISTINCT_SYNC, _test_all, __VA_ARGS__)
#define shmem_test_any(...) QUIETUS_SELECT(QUIETUS_DISTINCT_SYNC, _test_any, __VA_ARGS__)
#define shmem_test_some(...) QUIETUS_SELECT(QUIETUS_DISTINCT_SYNC, _test_some, __VA_ARGS__)
#define shmem_test_all_vector(...) QUIETUS_SELECT(QUIETUS_DISTINCT_SYNC, _test_all_vector, __VA_ARGS__)
#define shmem_test_any_vector(...) QUIETUS_SELECT(QUIETUS_DISTINCT_SYNC, _test_any_vector, __VA_ARGS__)
#define shmem_test_some_vector(...) QUIETUS_SELECT(QUIETUS_DISTINCT_SYNC, _test_some_vector, __VA_ARGS__)

#define shmem_broadcast(...) QUIETUS_SELECT_TEAM(QUIETUS_DISTINCT_RMA, _broadcast, __VA_ARGS__)
#define shmem_collect(...) QUIETUS_SELECT_TEAM(QUIETUS_DISTINCT_RMA, _collect, __VA_ARGS__)
#define shmem_fcollect(...) QUIETUS_SELECT_TEAM(QUIETUS_DISTINCT_RMA, _fcollect, __VA_ARGS__)
#define shmem_alltoall(...) QUIETUS_SELECT_TEAM(QUIETUS_DISTINCT_RMA, _alltoall, __VA_ARGS__)
#define shmem_alltoalls(...) QUIETUS_SELECT_TEAM(QUIETUS_DISTINCT_RMA, _alltoalls, __VA_ARGS__)
#define shmem_and_reduce(...) QUIETUS_SELECT_TEAM(QUIETUS_DISTINCT_BITWISE_REDUCE, _and_reduce, __VA_ARGS__)
#define shmem_or_reduce(...) QUIETUS_SELECT_TEAM(QUIETUS_DISTINCT_BITWISE_REDUCE, _or_reduce, __VA_ARGS__)
#define shmem_xor_reduce(...) QUIETUS_SELECT_TEAM(QUIETUS_DISTINCT_BITWISE_REDUCE, _xor_reduce, __VA_ARGS__)
#define shmem_max_reduce(...) QUIETUS_SELECT_TEAM(QUIETUS_DISTINCT_RMA, _max_reduce, __VA_ARGS__)
#define shmem_min_reduce(...) QUIETUS_SELECT_TEAM(QUIETUS_DISTINCT_RMA, _min_reduce, __VA_ARGS__)
#define shmem_sum_reduce(...) QUIETUS_SELECT_TEAM(QUIETUS_DISTINCT_ARITH_REDUCE, _sum_reduce, __VA_ARGS__)
#define shmem_prod_reduce(...) QUIETUS_SELECT_TEAM(QUIETUS_DISTINCT_ARITH_REDUCE, _prod_reduce, __VA_ARGS__)
#define shmem_sum_inscan(...) QUIETUS_SELECT_TEAM(QUIETUS_DISTINCT_ARITH_REDUCE, _sum_inscan, __VA_ARGS__)
#define shmem_sum_exscan(...) QUIETUS_SELECT_TEAM(QUIETUS_DISTINCT_ARITH_REDUCE, _sum_exscan, __VA_ARGS__)

/* clang-format on */

#endif
