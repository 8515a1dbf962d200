// Fences, quiets and locks.
#include "races/routines/checks.h"

namespace quietus::races {
namespace {

SharedClock& clock_of_lock(const Routine& routine, const void* lock) {
    const uint64_t offset = routine.checker().layout->offset_of(address_of(lock), 1).value_or(0);
    return routine.checker().board().locks[lane_of(offset)];
}

// Passes on the result of the test.
int take_lock(const Routine& routine, const void* lock, int is_busy = 0) {
    if (routine && is_busy == 0) routine.thread().acquire(clock_of_lock(routine, lock), routine.checker().board().pool);
    return is_busy;
}

void give_up_lock(const Routine& routine, const void* lock) {
    if (!routine) return;
    imply_quiet(routine);
    routine.thread().release(clock_of_lock(routine, lock), routine.checker().board().pool, routine.site());
}

}  // namespace

ORDERING_ROUTINES(shmem, fence, fence)
ORDERING_ROUTINES(shmem, quiet, quiet)
ROUTINE(void, shmem_pe_quiet, (const int* pes, size_t count),
        const CheckedOrdering check(routine, SHMEM_CTX_DEFAULT, pes, count);
        library(pes, count))
ROUTINE(void, shmem_ctx_pe_quiet, (shmem_ctx_t ctx, const int* pes, size_t count),
        const CheckedOrdering check(routine, ctx, pes, count);
        library(ctx, pes, count))

#define LOCK_ROUTINES(DEFINE, WORD)                                                             \
    DEFINE(void, shmem_set_lock, (WORD * lock), library(lock); take_lock(routine, lock))        \
    DEFINE(int, shmem_test_lock, (WORD * lock), return take_lock(routine, lock, library(lock))) \
    DEFINE(void, shmem_clear_lock, (WORD * lock), give_up_lock(routine, lock); library(lock))

LOCK_ROUTINES(ROUTINE, long)
LOCK_ROUTINES(FORTRAN_ROUTINE, int)

}  // namespace quietus::races
