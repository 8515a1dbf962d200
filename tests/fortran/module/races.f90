! Races with collectives that work on a copy. The line of each collective ends with the case's name.
program races
    use shmem
    implicit none
    integer, save :: a(2, 8), b(2, 8)
    real(16), save :: own, total
    character(16) :: name
    integer :: other

    call get_command_argument(1, name)
    call shmem_init()
    other = 1 - shmem_my_pe()
    select case (name)
    case ('source')
        call shmem_p(a(1, 3), 1, other)
        call shmem_sum_reduce(SHMEM_TEAM_WORLD, b(1, :), a(1, :), 8) ! source
    case ('dest')
        call shmem_sum_reduce(SHMEM_TEAM_WORLD, b(1, :), a(1, :), 8) ! dest
        a(2, 1) = shmem_g(b(1, 3), other)
    case ('strides')
        call shmem_p(a(1, 1), 1, other)
        call shmem_alltoalls(SHMEM_TEAM_WORLD, b, a, 2, 2, 2) ! strides
    case ('quadruple')
        call shmem_sum_reduce(SHMEM_TEAM_WORLD, total, own, 1) ! quadruple
        own = shmem_g(total, other)
    case ('gaps')  ! no race
        call shmem_p(a(2, 3), 1, other)
        call shmem_p(b(2, 3), 1, other)
        call shmem_sum_reduce(SHMEM_TEAM_WORLD, b(1, :), a(1, :), 8)
    end select
    call shmem_finalize()
end program
