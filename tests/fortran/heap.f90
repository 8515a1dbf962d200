! SHPALLOC, SHPCLMOVE and SHPDEALLC, with each of their codes. Needs a heap of under 8 GiB.
program heap
    implicit none
    include 'shmem.fh'
    integer, parameter :: small = 1000, large = 100000
    integer :: me, npes, left, right, code, i, last
    integer :: a(*), b(*), stray(*)
    pointer (a_address, a), (b_address, b), (stray_address, stray)
    integer(8) :: before

    call shmem_init()
    call find_neighbours()

    code = 99
    call shpalloc(a_address, small, code, 1)
    call check(code == 0, 'shpalloc')
    call shpalloc(b_address, small, code, 0)
    call check(code == 0 .and. abs(b_address - a_address) >= 4 * small, 'a word has 4 bytes')
    call shmem_integer_put(a, [(me + i, i = 1, small)], small, right)
    call shmem_barrier_all()
    call check(all(a(1:small) == [(left + i, i = 1, small)]), 'the block is symmetric')

    before = a_address
    call shpclmove(a_address, large, code, 1)
    call check(code == 1 .and. a_address /= before, 'a block that cannot grow in place moves')
    call check(all(a(1:small) == [(left + i, i = 1, small)]), 'a moved block keeps its contents')
    a(large) = me
    call shmem_barrier_all()
    call shmem_integer_get(last, a(large), 1, right)
    call check(last == right, 'the moved block is symmetric to its end')
    before = a_address
    call shpclmove(a_address, small, code, 1)
    call check(code == 0 .and. a_address == before, 'a block shrinks in place')

    call shpalloc(a_address, 0, code, 0)
    call check(code == -1, 'shpalloc of nothing')
    call shpalloc(a_address, -4, code, 0)
    call check(code == -1, 'shpalloc of a negative length')
    call shpalloc(a_address, huge(0), code, 0)
    call check(code == -2, 'shpalloc of too much')
    call shpclmove(a_address, 0, code, 0)
    call check(code == -1, 'shpclmove to nothing')
    call shpclmove(a_address, huge(0), code, 0)
    call check(code == -2, 'shpclmove to too much')
    call check(a_address == before, 'a failure keeps the pointer')
    call check(all(a(1:small) == [(left + i, i = 1, small)]), 'a failure keeps the contents')

    code = 99
    call shpdeallc(b_address, code, 1)
    call check(code == 0, 'shpdeallc')
    call refused(loc(last), -3, 'an address outside the heap')
    call refused(0_8, -3, 'a null pointer')
    call refused(b_address, -4, 'a freed block')
    call refused(a_address + 4, -5, 'the middle of a block')
    call shpdeallc(a_address, code, 0)
    call check(code == 0, 'the block outlives the mistakes')

    call shmem_finalize()
    print '(a, i0)', 'passed on PE ', me
contains
    include 'checks.inc'

    subroutine refused(address, expected, what)
        integer(8), intent(in) :: address
        integer, intent(in) :: expected
        character(*), intent(in) :: what

        stray_address = address
        call shpclmove(stray_address, small, code, 0)
        call check(code == expected .and. stray_address == address, 'shpclmove of '//what)
        call shpdeallc(stray_address, code, 0)
        call check(code == expected, 'shpdeallc of '//what)
    end subroutine
end program
