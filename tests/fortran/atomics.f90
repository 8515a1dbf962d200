! Every atomic and wait. Each acts on the middle of three elements, so one of the wrong width is noticed.
program atomics
    implicit none
    include 'shmem.fh'
    integer(8), parameter :: big = 2_8**40
    integer :: me, npes, left, right
    integer(4), save :: i4(3) = -1, data(2)
    integer(8), save :: i8(3) = -1
    real(4), save :: r4(3) = -1
    real(8), save :: r8(3) = -1
    integer, external :: shmem_swap
    integer(4), external :: shmem_int4_fetch, shmem_int4_swap, shmem_int4_cswap, shmem_int4_fadd, shmem_int4_finc
    integer(8), external :: shmem_int8_fetch, shmem_int8_swap, shmem_int8_cswap, shmem_int8_fadd, shmem_int8_finc
    real(4), external :: shmem_real4_fetch, shmem_real4_swap
    real(8), external :: shmem_real8_fetch, shmem_real8_swap

    call shmem_init()
    call find_neighbours()

    call shmem_int4_set(i4(2), 10 + me, right)
    call shmem_int8_set(i8(2), big + me, right)
    call shmem_real4_set(r4(2), 0.5 + me, right)
    call shmem_real8_set(r8(2), 0.1_8 + me, right)
    call shmem_barrier_all()
    call check(all(i4 == [-1, 10 + left, -1]), 'int4 set')
    call check(all(i8 == [-1_8, big + left, -1_8]), 'int8 set')
    call check(all(r4 == [-1.0, 0.5 + left, -1.0]), 'real4 set')
    call check(all(r8 == [-1.0_8, 0.1_8 + left, -1.0_8]), 'real8 set')
    call shmem_barrier_all()

    call check(shmem_int4_fetch(i4(2), right) == 10 + me, 'int4 fetch')
    call check(shmem_int4_swap(i4(2), 20, right) == 10 + me, 'int4 swap')
    call check(shmem_swap(i4(2), -30, right) == 20, 'swap')
    call check(shmem_int4_cswap(i4(2), 31, 99, right) == -30, 'int4 cswap that fails')
    call check(shmem_int4_cswap(i4(2), -30, 40, right) == -30, 'int4 cswap')
    call check(shmem_int4_fadd(i4(2), -5, right) == 40, 'int4 fadd')
    call check(shmem_int4_finc(i4(2), right) == 35, 'int4 finc')
    call shmem_int4_add(i4(2), 100 * me + 100, right)
    call shmem_int4_inc(i4(2), right)

    call check(shmem_int8_fetch(i8(2), right) == big + me, 'int8 fetch')
    call check(shmem_int8_swap(i8(2), 2 * big, right) == big + me, 'int8 swap')
    call check(shmem_int8_cswap(i8(2), 0_8, 99_8, right) == 2 * big, 'int8 cswap that fails')
    call check(shmem_int8_cswap(i8(2), 2 * big, 3 * big, right) == 2 * big, 'int8 cswap')
    call check(shmem_int8_fadd(i8(2), -big, right) == 3 * big, 'int8 fadd')
    call check(shmem_int8_finc(i8(2), right) == 2 * big, 'int8 finc')
    call shmem_int8_add(i8(2), big * me + big, right)
    call shmem_int8_inc(i8(2), right)

    call check(shmem_real4_fetch(r4(2), right) == 0.5 + me, 'real4 fetch')
    call check(shmem_real4_swap(r4(2), 7.25, right) == 0.5 + me, 'real4 swap')
    call check(shmem_real8_fetch(r8(2), right) == 0.1_8 + me, 'real8 fetch')
    call check(shmem_real8_swap(r8(2), 7.3_8, right) == 0.1_8 + me, 'real8 swap')

    call shmem_barrier_all()
    call check(all(i4 == [-1, 137 + 100 * left, -1]), 'int4 add and inc')
    call check(all(i8 == [-1_8, (3 + left) * big + 2, -1_8]), 'int8 add and inc')
    call check(all(r4 == [-1.0, 7.25, -1.0]) .and. all(r8 == [-1.0_8, 7.3_8, -1.0_8]), 'the swapped reals')

    call waits()
    call shmem_finalize()
    print '(a, i0)', 'passed on PE ', me
contains
    include 'checks.inc'

    ! PE 0 is late, so that a wait which returned at once would find the old data.
    subroutine send(round, flag4, flag8)
        integer, intent(in) :: round, flag4
        integer(8), intent(in) :: flag8
        integer(8) :: start, now, rate

        i4(2) = 0
        i8(2) = 0
        call shmem_barrier_all()
        call system_clock(start, rate)
        now = start
        do while (me == 0 .and. now - start < rate / 200)
            call system_clock(now)
        end do
        call shmem_putmem(data, [round, me], 8, right)
        call shmem_fence()
        if (flag4 /= 0) call shmem_int4_set(i4(2), flag4, right)
        if (flag8 /= 0) call shmem_int8_set(i8(2), flag8, right)
    end subroutine

    subroutine waits()
        integer, parameter :: cmp(6) = &
            [SHMEM_CMP_EQ, SHMEM_CMP_NE, SHMEM_CMP_GT, SHMEM_CMP_GE, SHMEM_CMP_LT, SHMEM_CMP_LE]
        integer, parameter :: sent(6) = [5, 5, 1, 5, -1, -5], bound(6) = [5, 0, 0, 5, 0, -5]
        integer :: i

        call send(1, 1, 0_8)
        call shmem_wait(i4(2), 0)
        call check(all(data == [1, left]), 'shmem_wait')
        call send(2, 1, 0_8)
        call shmem_int4_wait(i4(2), 0)
        call check(all(data == [2, left]), 'shmem_int4_wait')
        call send(3, 0, big)
        call shmem_int8_wait(i8(2), 0_8)
        call check(all(data == [3, left]), 'shmem_int8_wait')

        do i = 1, 6
            call send(10 + i, sent(i), 0_8)
            call shmem_wait_until(i4(2), cmp(i), bound(i))
            call check(all(data == [10 + i, left]), 'shmem_wait_until')
            call send(20 + i, sent(i), 0_8)
            call shmem_int4_wait_until(i4(2), cmp(i), bound(i))
            call check(all(data == [20 + i, left]), 'shmem_int4_wait_until')
            call send(30 + i, 0, sent(i) * big)
            call shmem_int8_wait_until(i8(2), cmp(i), bound(i) * big)
            call check(all(data == [30 + i, left]), 'shmem_int8_wait_until')
        end do
    end subroutine
end program
