! Atomics, waits, signals and locks.
program words
    use shmem
    implicit none
    integer :: me, npes, left, right
    type(shmem_ctx_t) :: ctx

    call begin()
    call shmem_ctx_create(SHMEM_CTX_SERIALIZED, ctx)
#define CTX
#define K 4
#include "one_word.inc"
#define K 8
#include "one_word.inc"
#undef CTX
#define CTX ctx,
#define K 4
#include "one_word.inc"
#define K 8
#include "one_word.inc"
    call signals()
    call locks()
    call optimized_loops()
    call finish()
contains
#include "support.inc"

    subroutine complete()
        call shmem_ctx_pe_quiet(ctx, [right], 1)
        call shmem_pe_quiet(right, 1)
    end subroutine

    subroutine signals()
        type(shmem_signal_t), pointer :: signal(:)

        call shmemx_allocate(signal, 3)
        call shmem_signal_set(signal(1), 2_8**40, right)
        call shmem_signal_set(ctx, signal(2), 2, right)
        call shmem_ctx_signal_set(ctx, signal(3), 3, right)
        call complete()
        call shmem_signal_add(signal(1), 1, right)
        call shmem_signal_add(ctx, signal(2), 2, right)
        call shmem_ctx_signal_add(ctx, signal(3), 3, right)
        call shmem_wait_until_all_vector(signal, 3, SHMEM_CMP_EQ, [2_8**40 + 1, 4_8, 6_8])
        call shmem_wait_until(signal(3), SHMEM_CMP_EQ, 6)
        call check(shmem_test_any(signal, 3, SHMEM_CMP_LT, 5) == 2, 'a test of signals')
        call check(shmem_signal_fetch(signal(2)) == 4, 'signals')
        call complete()
        call shmemx_deallocate(signal)
    end subroutine

    subroutine locks()
        integer(8), save :: lock = 0
        integer, save :: total = 0

        call shmem_set_lock(lock)
        call shmem_p(total, shmem_g(total, 0) + 1, 0)
        call shmem_clear_lock(lock)
        do while (shmem_test_lock(lock) /= 0)
        end do
        call shmem_p(total, shmem_g(total, 0) + 1, 0)
        call shmem_clear_lock(lock)
        call shmem_barrier_all()
        call check(shmem_g(total, 0) == 2 * npes, 'the lock')
    end subroutine

    ! The optimizer must neither hoist a call out of a loop, nor keep a variable in a register across one.
    subroutine optimized_loops()
        integer, save :: flag, value
        integer :: round, got, total

        total = 0
        do round = 1, 5
            value = 0
            call shmem_barrier_all()
            call shmem_p(value, round, right)
            call shmem_fence()
            call shmem_atomic_set(flag, round, right)
            do while (.not. shmem_test(flag, SHMEM_CMP_EQ, round))
            end do
            do while (shmem_atomic_fetch(flag, left) /= round)
            end do
            total = total + value
            call shmem_barrier_all()
            call shmem_get_nbi(got, value, 1, right)
            call shmem_quiet()
            total = total + got
            call shmem_barrier_all()
        end do
        call check(total == 30, 'loops')
    end subroutine
end program
