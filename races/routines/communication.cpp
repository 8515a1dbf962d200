// Puts, gets, atomics, signals, waits and tests.
#include "races/routines/checks.h"

namespace quietus::races {

#define TRANSFER(CHECK, BLOCKING, CALL, CTX)                                          \
    CHECK(routine, CTX, pe, dest, source, nelems, SIZE_OF(dest), Blocking::BLOCKING); \
    CALL(dest, source, nelems, pe)
#define PUT_SIGNAL(BLOCKING, CALL, CTX)                                                               \
    check_put_signal(routine, CTX, pe, dest, source, nelems, SIZE_OF(dest), sig_addr, signal, sig_op, \
                     Blocking::BLOCKING);                                                             \
    CALL(dest, source, nelems, sig_addr, signal, sig_op, pe)
#define STRIDED(VERB, CALL, CTX)                                                                           \
    check_strided(routine, CTX, pe, dest, source, {dst, sst, 1}, nelems, SIZE_OF(dest), &Operation::VERB); \
    CALL(dest, source, dst, sst, nelems, pe)
#define BLOCK_STRIDED(VERB, CALL, CTX)                                                                          \
    check_strided(routine, CTX, pe, dest, source, {dst, sst, bsize}, nblocks, SIZE_OF(dest), &Operation::VERB); \
    CALL(dest, source, dst, sst, bsize, nblocks, pe)

#define CHECK_shmem_put(...) TRANSFER(check_put, yes, __VA_ARGS__)
#define CHECK_shmem_get(...) TRANSFER(check_get, yes, __VA_ARGS__)
#define CHECK_shmem_put_nbi(...) TRANSFER(check_put, no, __VA_ARGS__)
#define CHECK_shmem_get_nbi(...) TRANSFER(check_get, no, __VA_ARGS__)
#define CHECK_shmem_put_signal(...) PUT_SIGNAL(yes, __VA_ARGS__)
#define CHECK_shmem_put_signal_nbi(...) PUT_SIGNAL(no, __VA_ARGS__)
#define CHECK_shmem_iput(...) STRIDED(put, __VA_ARGS__)
#define CHECK_shmem_iget(...) STRIDED(get, __VA_ARGS__)
#define CHECK_shmem_ibput(...) BLOCK_STRIDED(put, __VA_ARGS__)
#define CHECK_shmem_ibget(...) BLOCK_STRIDED(get, __VA_ARGS__)
#define CHECK_shmem_p(CALL, CTX)                                                \
    check_put(routine, CTX, pe, dest, nullptr, 1, sizeof *dest, Blocking::yes); \
    CALL(dest, value, pe)
#define CHECK_shmem_g(CALL, CTX)                                                    \
    check_get(routine, CTX, pe, nullptr, source, 1, sizeof *source, Blocking::yes); \
    return CALL(source, pe)

#define SIZED_TRANSFERS(BITS)                                                \
    WITH_UNTYPED_SIZE(transfers##BITS, BITS / 8,                             \
                      QUIETUS_CONTIGUOUS_FAMILY(TYPED_ROUTINE, , BITS, void) \
                          QUIETUS_STRIDED_FAMILY(TYPED_ROUTINE, , BITS, void))

QUIETUS_EVERY_RMA(QUIETUS_RMA_FAMILY, TYPED_ROUTINE)
QUIETUS_RMA_SIZES(SIZED_TRANSFERS)
QUIETUS_CONTIGUOUS_FAMILY(TYPED_ROUTINE, , mem, void)

#define CHECK_shmem_atomic_fetch(CALL, CTX)                    \
    const CheckedFetch check(routine, CTX, pe, source, false); \
    return CALL(source, pe)
#define CHECK_shmem_atomic_fetch_nbi(CALL, CTX)           \
    check_atomic(routine, CTX, pe, source, false, fetch); \
    CALL(fetch, source, pe)
#define CHECK_shmem_atomic_set(...) UPDATE(__VA_ARGS__, value, pe)
#define CHECK_shmem_atomic_swap(...) FETCHING_UPDATE(__VA_ARGS__, value, pe)
#define CHECK_shmem_atomic_swap_nbi(...) NONBLOCKING_UPDATE(__VA_ARGS__, value, pe)
#define CHECK_shmem_atomic_compare_swap(...) FETCHING_UPDATE(__VA_ARGS__, cond, value, pe)
#define CHECK_shmem_atomic_compare_swap_nbi(...) NONBLOCKING_UPDATE(__VA_ARGS__, cond, value, pe)
#define CHECK_shmem_atomic_inc(...) UPDATE(__VA_ARGS__, pe)
#define CHECK_shmem_atomic_fetch_inc(...) FETCHING_UPDATE(__VA_ARGS__, pe)
#define CHECK_shmem_atomic_fetch_inc_nbi(...) NONBLOCKING_UPDATE(__VA_ARGS__, pe)
#define CHECK_shmem_atomic_add CHECK_shmem_atomic_set
#define CHECK_shmem_atomic_and CHECK_shmem_atomic_set
#define CHECK_shmem_atomic_or CHECK_shmem_atomic_set
#define CHECK_shmem_atomic_xor CHECK_shmem_atomic_set
#define CHECK_shmem_atomic_fetch_add CHECK_shmem_atomic_swap
#define CHECK_shmem_atomic_fetch_and CHECK_shmem_atomic_swap
#define CHECK_shmem_atomic_fetch_or CHECK_shmem_atomic_swap
#define CHECK_shmem_atomic_fetch_xor CHECK_shmem_atomic_swap
#define CHECK_shmem_atomic_fetch_add_nbi CHECK_shmem_atomic_swap_nbi
#define CHECK_shmem_atomic_fetch_and_nbi CHECK_shmem_atomic_swap_nbi
#define CHECK_shmem_atomic_fetch_or_nbi CHECK_shmem_atomic_swap_nbi
#define CHECK_shmem_atomic_fetch_xor_nbi CHECK_shmem_atomic_swap_nbi
#define CHECK_shmem_fetch CHECK_shmem_atomic_fetch
#define CHECK_shmem_set CHECK_shmem_atomic_set
#define CHECK_shmem_swap CHECK_shmem_atomic_swap
#define CHECK_shmem_cswap CHECK_shmem_atomic_compare_swap
#define CHECK_shmem_inc CHECK_shmem_atomic_inc
#define CHECK_shmem_finc CHECK_shmem_atomic_fetch_inc
#define CHECK_shmem_add CHECK_shmem_atomic_add
#define CHECK_shmem_fadd CHECK_shmem_atomic_fetch_add

QUIETUS_EVERY_EXTENDED_AMO(QUIETUS_EXTENDED_AMO_FAMILY, TYPED_ROUTINE)
QUIETUS_EVERY_AMO(QUIETUS_AMO_FAMILY, TYPED_ROUTINE)
QUIETUS_EVERY_BITWISE_AMO(QUIETUS_BITWISE_AMO_FAMILY, TYPED_ROUTINE)
QUIETUS_EVERY_EXTENDED_AMO(QUIETUS_OLD_EXTENDED_AMO_FAMILY, TYPED_ROUTINE)
QUIETUS_EVERY_AMO(QUIETUS_OLD_AMO_FAMILY, TYPED_ROUTINE)
QUIETUS_PLAIN(TYPED_ROUTINE, long, shmem_swap, swap, long* dest, long value, int pe)

QUIETUS_WITH_CTX(TYPED_ROUTINE, void, shmem_set, signal_add, uint64_t* dest, uint64_t value, int pe)
QUIETUS_WITH_CTX(TYPED_ROUTINE, void, shmem_set, signal_set, uint64_t* dest, uint64_t value, int pe)

#define WATCH_ONE(...)                                     \
    const CheckedWatch check(routine, ivar, sizeof *ivar); \
    return library(ivar __VA_OPT__(, ) __VA_ARGS__)
#define WATCH_SIGNAL(...)                            \
    CheckedWatch check(routine, ivar, sizeof *ivar); \
    return check.saw(library(ivar __VA_OPT__(, ) __VA_ARGS__))
#define WATCH_ALL(...)                                                       \
    const CheckedWatch check(routine, ivars, sizeof *ivars, nelems, status); \
    return library(ivars, nelems, __VA_ARGS__)
#define WATCH_ANY(VALUES)                                              \
    CheckedWatch check(routine, ivars, sizeof *ivars, nelems, status); \
    return check.only(library(ivars, nelems, status, cmp, VALUES))

#define CHECK_shmem_test(...) WATCH_ONE(cmp, cmp_value)
#define CHECK_shmem_test_all(...) WATCH_ALL(status, cmp, cmp_value)
#define CHECK_shmem_test_any(...) WATCH_ANY(cmp_value)
#define CHECK_shmem_test_some(...) WATCH_ALL(indices, status, cmp, cmp_value)
#define CHECK_shmem_test_all_vector(...) WATCH_ALL(status, cmp, cmp_values)
#define CHECK_shmem_test_any_vector(...) WATCH_ANY(cmp_values)
#define CHECK_shmem_test_some_vector(...) WATCH_ALL(indices, status, cmp, cmp_values)
#define CHECK_shmem_wait_until(...)                                                            \
    CheckedWatch check(routine, ivar, sizeof *ivar);                                           \
    if (cmp == SHMEM_CMP_EQ && sizeof *ivar == 8) check.saw(static_cast<uint64_t>(cmp_value)); \
    library(ivar, cmp, cmp_value)
#define CHECK_shmem_wait_until_all CHECK_shmem_test_all
#define CHECK_shmem_wait_until_any CHECK_shmem_test_any
#define CHECK_shmem_wait_until_some CHECK_shmem_test_some
#define CHECK_shmem_wait_until_all_vector CHECK_shmem_test_all_vector
#define CHECK_shmem_wait_until_any_vector CHECK_shmem_test_any_vector
#define CHECK_shmem_wait_until_some_vector CHECK_shmem_test_some_vector
#define OLD_WAIT(RESULT, GENERIC, NAME, HANDLE, ...) ROUTINE(RESULT, NAME, (__VA_ARGS__), WATCH_ONE(cmp_value))

QUIETUS_EVERY_SYNC(QUIETUS_SYNC_FAMILY, TYPED_ROUTINE)
QUIETUS_OLD_INTEGERS(QUIETUS_OLD_WAIT_FAMILY, OLD_WAIT)
ROUTINE(void, shmem_wait, (long* ivar, long cmp_value), WATCH_ONE(cmp_value))
ROUTINE(void, shmem_wait_until, (long* ivar, int cmp, long cmp_value), WATCH_ONE(cmp, cmp_value))
ROUTINE(uint64_t, shmem_signal_wait_until, (uint64_t * ivar, int cmp, uint64_t cmp_value), WATCH_SIGNAL(cmp, cmp_value))
ROUTINE(uint64_t, shmem_signal_fetch, (const uint64_t* ivar), WATCH_SIGNAL())

}  // namespace quietus::races
