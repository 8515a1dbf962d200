! Every reduction against the matching intrinsic, on three active sets. Needs 3 PEs.
program reductions
    implicit none
    include 'shmem.fh'
    integer, parameter :: nreduce = 5, bytes = 16 * (nreduce + 1)
    integer(1), parameter :: b(1) = 0
    integer :: me, npes, left, right, first, log_stride, members, rank
    integer(1) :: dest(bytes), source(bytes), work(16 * max(nreduce / 2 + 1, SHMEM_REDUCE_MIN_WRKDATA_SIZE))
    integer :: misalignment, psync(SHMEM_REDUCE_SYNC_SIZE)
    common /arrays/ dest, source, work, misalignment, psync
    external :: shmem_int4_and_to_all, shmem_int4_or_to_all, shmem_int4_xor_to_all
    external :: shmem_int4_max_to_all, shmem_int4_min_to_all, shmem_int4_sum_to_all, shmem_int4_prod_to_all
    external :: shmem_int8_and_to_all, shmem_int8_or_to_all, shmem_int8_xor_to_all
    external :: shmem_int8_max_to_all, shmem_int8_min_to_all, shmem_int8_sum_to_all, shmem_int8_prod_to_all
    external :: shmem_real4_max_to_all, shmem_real4_min_to_all, shmem_real4_sum_to_all, shmem_real4_prod_to_all
    external :: shmem_real8_max_to_all, shmem_real8_min_to_all, shmem_real8_sum_to_all, shmem_real8_prod_to_all
    external :: shmem_real16_max_to_all, shmem_real16_min_to_all, shmem_real16_sum_to_all, shmem_real16_prod_to_all
    external :: shmem_comp4_sum_to_all, shmem_comp4_prod_to_all
    external :: shmem_comp8_sum_to_all, shmem_comp8_prod_to_all

    psync = SHMEM_SYNC_VALUE
    call shmem_init()
    call find_neighbours()
    call on_set(0, 0, 3)
    call on_set(0, 1, 2)
    call on_set(1, 0, 2)
    call shmem_finalize()
    print '(a, i0)', 'passed on PE ', me
contains
    include 'checks.inc'
    include 'active_set.inc'

    ! The results are exact, so the order of evaluation cannot matter. Each kind's values need its whole width.
    subroutine on_members()
        integer(4) :: i4(nreduce, 0:members - 1)
        integer(8) :: i8(nreduce, 0:members - 1)
        real(4) :: r4(nreduce, 0:members - 1)
        real(8) :: r8(nreduce, 0:members - 1)
        real(16) :: r16(nreduce, 0:members - 1)
        complex(4) :: c4(nreduce, 0:members - 1)
        complex(8) :: c8(nreduce, 0:members - 1)
        integer :: i, j

        i4 = reshape([((2 * mod(7 * i + 5 * j, 11) - 7, i = 1, nreduce), j = 0, members - 1)], shape(i4))
        i8 = i4
        i8(:, 0) = i8(:, 0) + i8(:, 1) * 2_8**40
        r4 = i4 / 4.0
        r8 = r4
        r8(:, 0) = r8(:, 0) + 2.0_8**(-35)
        r16 = r4
        r16(:, 0) = r16(:, 0) + 2.0_16**(-90)
        c4 = cmplx(r4, 16, 4)
        c8 = cmplx(r8, 16, 8)

        call reduce('int4 and', shmem_int4_and_to_all, transfer(i4(:, rank), b), transfer(iall(i4, 2), b))
        call reduce('int4 or', shmem_int4_or_to_all, transfer(i4(:, rank), b), transfer(iany(i4, 2), b))
        call reduce('int4 xor', shmem_int4_xor_to_all, transfer(i4(:, rank), b), transfer(iparity(i4, 2), b))
        call reduce('int4 max', shmem_int4_max_to_all, transfer(i4(:, rank), b), transfer(maxval(i4, 2), b))
        call reduce('int4 min', shmem_int4_min_to_all, transfer(i4(:, rank), b), transfer(minval(i4, 2), b))
        call reduce('int4 sum', shmem_int4_sum_to_all, transfer(i4(:, rank), b), transfer(sum(i4, 2), b))
        call reduce('int4 prod', shmem_int4_prod_to_all, transfer(i4(:, rank), b), transfer(product(i4, 2), b))

        call reduce('int8 and', shmem_int8_and_to_all, transfer(i8(:, rank), b), transfer(iall(i8, 2), b))
        call reduce('int8 or', shmem_int8_or_to_all, transfer(i8(:, rank), b), transfer(iany(i8, 2), b))
        call reduce('int8 xor', shmem_int8_xor_to_all, transfer(i8(:, rank), b), transfer(iparity(i8, 2), b))
        call reduce('int8 max', shmem_int8_max_to_all, transfer(i8(:, rank), b), transfer(maxval(i8, 2), b))
        call reduce('int8 min', shmem_int8_min_to_all, transfer(i8(:, rank), b), transfer(minval(i8, 2), b))
        call reduce('int8 sum', shmem_int8_sum_to_all, transfer(i8(:, rank), b), transfer(sum(i8, 2), b))
        call reduce('int8 prod', shmem_int8_prod_to_all, transfer(i8(:, rank), b), transfer(product(i8, 2), b))

        call reduce('real4 max', shmem_real4_max_to_all, transfer(r4(:, rank), b), transfer(maxval(r4, 2), b))
        call reduce('real4 min', shmem_real4_min_to_all, transfer(r4(:, rank), b), transfer(minval(r4, 2), b))
        call reduce('real4 sum', shmem_real4_sum_to_all, transfer(r4(:, rank), b), transfer(sum(r4, 2), b))
        call reduce('real4 prod', shmem_real4_prod_to_all, transfer(r4(:, rank), b), transfer(product(r4, 2), b))

        call reduce('real8 max', shmem_real8_max_to_all, transfer(r8(:, rank), b), transfer(maxval(r8, 2), b))
        call reduce('real8 min', shmem_real8_min_to_all, transfer(r8(:, rank), b), transfer(minval(r8, 2), b))
        call reduce('real8 sum', shmem_real8_sum_to_all, transfer(r8(:, rank), b), transfer(sum(r8, 2), b))
        call reduce('real8 prod', shmem_real8_prod_to_all, transfer(r8(:, rank), b), transfer(product(r8, 2), b))

        call reduce('real16 max', shmem_real16_max_to_all, transfer(r16(:, rank), b), transfer(maxval(r16, 2), b))
        call reduce('real16 min', shmem_real16_min_to_all, transfer(r16(:, rank), b), transfer(minval(r16, 2), b))
        call reduce('real16 sum', shmem_real16_sum_to_all, transfer(r16(:, rank), b), transfer(sum(r16, 2), b))
        call reduce('real16 prod', shmem_real16_prod_to_all, transfer(r16(:, rank), b), transfer(product(r16, 2), b))

        call reduce('comp4 sum', shmem_comp4_sum_to_all, transfer(c4(:, rank), b), transfer(sum(c4, 2), b))
        call reduce('comp4 prod', shmem_comp4_prod_to_all, transfer(c4(:, rank), b), transfer(product(c4, 2), b))

        call reduce('comp8 sum', shmem_comp8_sum_to_all, transfer(c8(:, rank), b), transfer(sum(c8, 2), b))
        call reduce('comp8 prod', shmem_comp8_prod_to_all, transfer(c8(:, rank), b), transfer(product(c8, 2), b))
    end subroutine

    subroutine reduce(name, routine, own, expected)
        character(*), intent(in) :: name
        external :: routine
        integer(1), intent(in) :: own(:), expected(:)

        source = 1
        source(:size(own)) = own
        dest = 77
        call shmem_barrier(first, log_stride, members, psync)
        call routine(dest, source, nreduce, first, log_stride, members, work, psync)
        call check(all(dest(:size(own)) == expected) .and. all(dest(size(own) + 1:) == 77), name)

        call shmem_barrier(first, log_stride, members, psync)
        call routine(source, source, nreduce, first, log_stride, members, work, psync)
        call check(all(source(:size(own)) == expected), name//' in place')
        call check(all(psync == SHMEM_SYNC_VALUE), name//' leaves pSync as it was')
    end subroutine
end program
