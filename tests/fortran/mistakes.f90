! Usage: mistakes CASE. The comment after each wrong call lets the test find its line.
program mistakes
    implicit none
    integer :: me, npes, left, right, code, block(*)
    pointer (address, block)
    integer, save :: word(4) = 0, psync(64) = 0
    real(16), save :: quad(4) = 0
    integer, allocatable :: private(:)
    character(32) :: which

    call get_command_argument(1, which)
    if (which == 'before_init') call shmem_barrier_all() ! before_init
    call shmem_init()
    call find_neighbours()
    call shpalloc(address, 100, code, 1)
    allocate (private(4))

    select case (which)
    case ('bad_pe')
        call shmem_integer_put(word, word, 1, 7) ! bad_pe
    case ('not_symmetric')
        call shmem_put4(private, word, 1, right) ! not_symmetric
    case ('negative_count')
        call shmem_get8(word, word, -2, right) ! negative_count
    case ('bad_comparison')
        call shmem_int4_wait_until(word, 77, 0) ! bad_comparison
    case ('bad_set')
        call shmem_real16_sum_to_all(quad, quad, 1, 0, 0, 9, quad(2), psync) ! bad_set
    case ('lock_not_held')
        call shmem_clear_lock(word) ! lock_not_held
    case ('lock_twice')
        if (me == 0) call shmem_set_lock(word)
        if (me == 0) call shmem_set_lock(word) ! lock_twice
    case ('private_lock')
        call shmem_set_lock(private) ! private_lock
    case ('no_length')
        call shpalloc(address, 0, code, 1) ! no_length
    case ('no_room')
        call shpclmove(address, huge(0), code, 1) ! no_room
    case ('outside_heap')
        address = loc(word)
        call shpdeallc(address, code, 1) ! outside_heap
    case ('inside_block')
        address = address + 8
        call shpdeallc(address, code, 1) ! inside_block
    case ('freed_twice')
        call shpdeallc(address, code, 1)
        call shpdeallc(address, code, -1) ! freed_twice
    end select
    call shmem_finalize()
contains
    include 'checks.inc'
end program
