! The barrier and the collectives that move data, on three active sets, with a pSync aligned to 4 bytes. Needs 3 PEs.
program collectives
    implicit none
    include 'shmem.fh'
    integer, parameter :: words = 100, nelems = 3
    integer :: me, npes, left, right, first, log_stride, members, rank
    integer(8) :: alignment
    integer :: dest(words), source(words), mark, psync(SHMEM_SYNC_SIZE)
    common /arrays/ alignment, dest, source, mark, psync
    external :: shmem_broadcast4, shmem_broadcast8, shmem_broadcast32, shmem_broadcast64
    external :: shmem_collect4, shmem_collect8, shmem_collect32, shmem_collect64
    external :: shmem_fcollect4, shmem_fcollect8, shmem_fcollect32, shmem_fcollect64
    external :: shmem_alltoall32, shmem_alltoall64, shmem_alltoalls32, shmem_alltoalls64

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

    ! Widths are in words of 32 bits.
    subroutine on_members()
        call barrier()
        call broadcasts('4', 1, shmem_broadcast4)
        call broadcasts('32', 1, shmem_broadcast32)
        call broadcasts('8', 2, shmem_broadcast8)
        call broadcasts('64', 2, shmem_broadcast64)
        call collects('4', 1, shmem_collect4, shmem_fcollect4)
        call collects('32', 1, shmem_collect32, shmem_fcollect32)
        call collects('8', 2, shmem_collect8, shmem_fcollect8)
        call collects('64', 2, shmem_collect64, shmem_fcollect64)
        call alltoalls('32', 1, shmem_alltoall32, shmem_alltoalls32)
        call alltoalls('64', 2, shmem_alltoall64, shmem_alltoalls64)
    end subroutine

    subroutine barrier()
        integer :: token

        token = 100 * first + 10 * log_stride + members
        call shmem_integer_put(mark, token, 1, first + mod(rank + 1, members) * 2**log_stride)
        call shmem_barrier(first, log_stride, members, psync)
        call check(mark == token, 'shmem_barrier')
    end subroutine

    ! `length` words of a member's source, after the first `skipped`.
    function part(member, skipped, length)
        integer, intent(in) :: member, skipped, length
        integer :: part(length), i

        part = [(1000 * (member + 1) + skipped + i, i = 1, length)]
    end function

    subroutine prepare()
        source = part(rank, 0, words)
        dest = 0
        call shmem_barrier(first, log_stride, members, psync)
    end subroutine

    subroutine expect(values, name)
        integer, intent(in) :: values(:)
        character(*), intent(in) :: name

        call check(all(dest(:size(values)) == values) .and. all(dest(size(values) + 1:) == 0), name)
        call check(all(psync == SHMEM_SYNC_VALUE), name//' leaves pSync as it was')
    end subroutine

    subroutine broadcasts(suffix, width, broadcast)
        character(*), intent(in) :: suffix
        integer, intent(in) :: width
        external :: broadcast

        call prepare()
        call broadcast(dest, source, nelems, 1, first, log_stride, members, psync)
        call expect(part(1, 0, merge(0, nelems * width, rank == 1)), 'shmem_broadcast'//suffix)
    end subroutine

    subroutine collects(suffix, width, collect, fcollect)
        character(*), intent(in) :: suffix
        integer, intent(in) :: width
        external :: collect, fcollect
        integer :: member

        call prepare()
        call collect(dest, source, rank + 1, first, log_stride, members, psync)
        call expect([(part(member, 0, (member + 1) * width), member = 0, members - 1)], 'shmem_collect'//suffix)
        call prepare()
        call fcollect(dest, source, nelems, first, log_stride, members, psync)
        call expect([(part(member, 0, nelems * width), member = 0, members - 1)], 'shmem_fcollect'//suffix)
    end subroutine

    subroutine alltoalls(suffix, width, contiguous, strided)
        character(*), intent(in) :: suffix
        integer, intent(in) :: width
        external :: contiguous, strided
        integer, parameter :: dst = 2, sst = 4
        integer :: member, i

        call prepare()
        call contiguous(dest, source, nelems, first, log_stride, members, psync)
        call expect([(part(member, rank * nelems * width, nelems * width), member = 0, members - 1)], &
                    'shmem_alltoall'//suffix)
        call prepare()
        call strided(dest, source, dst, sst, nelems, first, log_stride, members, psync)
        call expect([((part(member, (rank * nelems + i) * sst * width, width), spread(0, 1, (dst - 1) * width), &
                       i = 0, nelems - 1), member = 0, members - 1)], 'shmem_alltoalls'//suffix)
    end subroutine
end program
