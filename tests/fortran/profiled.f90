! A profiling tool replaces one routine and reaches the library's through its twin.
program profiled
    implicit none
    integer :: me, npes, left, right, calls
    common /tool/ calls
    integer, save :: received

    calls = 0
    call shmem_init()
    call find_neighbours()
    call shmem_integer_put(received, me + 1, 1, right)
    call shmem_barrier_all()
    call check(received == left + 1, 'the twin does the put')
    call shmem_finalize()
    call check(calls == 1, 'the tool sees the call once')
    print '(a, i0)', 'passed on PE ', me
contains
    include 'checks.inc'
end program

subroutine shmem_integer_put(dest, source, nelems, pe)
    implicit none
    integer :: dest, source, nelems, pe, calls
    common /tool/ calls

    calls = calls + 1
    call pshmem_integer_put(dest, source, nelems, pe)
end subroutine
