! Mistakes that the compiler cannot see. The line of each ends with its name.
program mistakes
    use shmem
    implicit none
    character(32) :: name
    real, save, target :: a(10), b(4, 5)
    integer(4), save :: flags(4)
    character(3), save :: text
    real, allocatable :: absent(:)
    real, pointer :: u(:, :), v(:), alias(:)
    type(shmem_team_t) :: team
    type(shmem_ctx_t) :: ctx
    integer :: indices(2)
    type pair
        real :: first, second
    end type
    type(pair), save :: pairs(2)
    type(pair), target :: own(2)

    call get_command_argument(1, name)
    if (name == 'before_init') call shmem_sum_reduce(SHMEM_TEAM_WORLD, a, b, 1)
    call shmem_init()
    select case (name)
    case ('short_dest'); call shmem_put(a, b, 11, 0) ! short_dest
    case ('short_source'); call shmem_get_nbi(b, a(::2), 6, 0) ! short_source
    case ('element'); call shmem_put(a(2), b(1, 2), 4, 0) ! element
    case ('empty'); call shmem_put(a(3:2), b, 1, 0) ! empty
    case ('bytes'); call shmem_putmem(a, b, 41, 0) ! bytes
    case ('negative'); call shmem_get(a, b, -2, 0) ! negative
    case ('huge'); call shmem_get(a, b, huge(0_8), 0) ! huge
    case ('bad_pe'); call shmem_p(a(1), 1.0, 7) ! bad_pe
    case ('wide_pe'); call shmem_p(a(1), 1.0, 2_8**32) ! wide_pe
    case ('wide_value'); call shmem_atomic_add(flags(1), 2_8**31, 0) ! wide_value
    case ('unallocated'); call shmem_get(absent, a, 1, 0) ! unallocated
    case ('expression'); call shmem_get(b, a + 1, 10, 0) ! expression
    case ('component'); call shmem_put(pairs%first, a, 2, 0) ! component
    case ('lengths'); call shmem_put(text, 'abcd', 1, 0) ! lengths
    case ('strides'); call shmem_iput(a, b, 4, 1, 4, 0) ! strides
    case ('zero_stride'); call shmem_iget(a, b, 1, 0, 4, 0) ! zero_stride
    case ('strided_gaps'); call shmem_iput(b(1, :), a, 2, 1, 2, 0) ! strided_gaps
    case ('wait_gaps'); call shmem_wait_until_all(flags(::2), 2, SHMEM_CMP_EQ, 0) ! wait_gaps
    case ('indices'); indices(1) = shmem_test_some(flags, 4, indices, SHMEM_CMP_EQ, 0) ! indices
    case ('fcollect'); call shmem_fcollect(SHMEM_TEAM_WORLD, a, b, 6) ! fcollect
    case ('collect'); call shmem_collect(SHMEM_TEAM_WORLD, a, b, 5 + shmem_my_pe()) ! collect
    case ('no_team'); call shmem_fcollect(team, a, b, 1) ! no_team
    case ('no_context'); call shmem_put(ctx, a(1), 1.0, 1, 0) ! no_context
    case ('no_stat'); call shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, 9, team) ! no_stat
    case ('rank'); call shmemx_allocate(u, [3]) ! rank
    case ('local_rank'); call allocate_local()
    case ('no_room'); call shmemx_allocate(v, 2_8**50) ! no_room
    case ('not_heap'); v => a; call shmemx_deallocate(v) ! not_heap
    case ('private_components'); v => own%first; call through(v)
    case ('twice')
        call shmemx_allocate(v, 5)
        alias => v
        call shmemx_deallocate(v)
        call shmemx_deallocate(alias) ! twice
    case ('global_exit'); call shmem_global_exit(6)
    end select
    call shmem_finalize()
contains
    subroutine allocate_local()
        real, pointer :: local(:)
        call shmemx_allocate(local, [2, 3])
    end subroutine

    subroutine through(components)
        real, pointer :: components(:)
        call shmem_put(a, components, 2, 0)
    end subroutine
end program
