! The compiler frees its copy of a section with gaps, or of an expression, when a non-blocking call returns.
program copies
    implicit none
    include 'shmem.fh'
    integer, parameter :: n = 200000
    integer :: me, npes, left, right, i
    integer, save :: source(n), dest(n), rows(2, n)

    call shmem_init()
    call find_neighbours()
    source = [(i + me, i = 1, n)]
    call shmem_barrier_all()
    call shmem_integer_get_nbi(rows(1, 1:4), source, 4, right)
    call shmem_getmem_nbi(rows(2, :), source, 4 * n, right)
    call shmem_quiet()
    call check(all(rows(1, 1:4) == [1, 2, 3, 4] + right) .and. all(rows(2, :) == source - me + right), 'gets')
    call shmem_put4_nbi(dest, rows(2, :), n, right)
    call shmem_barrier_all()
    call check(all(dest == source), 'a put of a section')
    call shmem_barrier_all()
    call shmem_integer_put_nbi(dest, me - source, n, right)
    call shmem_barrier_all()
    call check(all(dest == me - source), 'a put of an expression')
    call shmem_finalize()
    print '(a, i0)', 'passed on PE ', me
contains
    include 'checks.inc'
end program
