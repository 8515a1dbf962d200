! Locks of one default INTEGER each: two share an 8-byte word, and the program's own data lies on both sides.
program locks
    implicit none
    include 'shmem.fh'
    integer, parameter :: rounds = 100
    integer :: me, npes, left, right, i, which, pe, value
    integer :: before(2), lock(3), after, counter(3)
    common /guarded/ before, lock, after, counter
    integer, external :: shmem_test_lock

    before = -1
    lock = 0
    after = -1
    counter = 0
    call shmem_init()
    call find_neighbours()
    call shmem_barrier_all()

    do pe = 0, npes - 1
        if (me == pe) call check(shmem_test_lock(lock(2)) == 0, 'a free lock is taken')
        call shmem_barrier_all()
        if (me /= pe) call check(shmem_test_lock(lock(2)) == 1, 'a held lock is busy')
        call shmem_set_lock(lock(1))
        call shmem_clear_lock(lock(1))
        call shmem_barrier_all()
        if (me == pe) call shmem_clear_lock(lock(2))
        call shmem_barrier_all()
    end do

    ! A get and a put lose counts unless the lock excludes the others and its release completes the put.
    do i = 1, rounds
        do which = 1, 3
            if (mod(i + me, 3) /= 0) then
                call shmem_set_lock(lock(which))
            else if (shmem_test_lock(lock(which)) /= 0) then
                call shmem_set_lock(lock(which))
            end if
            call shmem_integer_get(value, counter(which), 1, npes - 1)
            call shmem_integer_put(counter(which), value + 1, 1, npes - 1)
            call shmem_clear_lock(lock(which))
        end do
    end do
    call shmem_barrier_all()
    if (me == npes - 1) call check(all(counter == rounds * npes), 'no count is lost')
    call check(all(before == -1) .and. after == -1, 'the words beside the locks are untouched')
    call check(all(lock == 0), 'a free lock is 0 again')

    call shmem_finalize()
    print '(a, i0)', 'passed on PE ', me
contains
    include 'checks.inc'
end program
