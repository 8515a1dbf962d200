! Sections with gaps on either side, compared with what Fortran's own assignment does.
program sections
    use shmem
    implicit none
    type particle
        real :: mass
        integer :: label
        real :: place(3)
    end type
    integer, parameter :: n = 6
    integer :: me, npes, left, right, round, i
    integer(8) :: state = 20240611
    integer, save :: source(n, n, n), dest(n, n, n)
    type(shmem_signal_t), save :: arrived
    type(shmem_ctx_t) :: ctx

    call begin()
    call shmem_ctx_create(0, ctx)
    source = filled(me)
    do round = 1, 320
        call random_case(mod(round, 8))
    end do
    call parts_of_elements()
    call results_of_intrinsics()
    call large_arrays()
    call empty_and_assumed_size(dest)
    call other_lower_bounds(dest, source)
    call finish()
contains
    include 'support.inc'

    function filled(pe)
        integer, intent(in) :: pe
        integer :: filled(n, n, n)
        filled = reshape([(1000 * pe + i, i=1, n**3)], shape(filled))
    end function

    ! From 1 to `limit`, and the same on every PE.
    integer function random(limit)
        integer, intent(in) :: limit
        state = mod(state * 48271_8, 2147483647_8)
        random = int(mod(state, int(limit, 8))) + 1
    end function

    ! The first index, the last, and the stride.
    function triplets() result(t)
        integer :: t(3, 3), d
        do d = 1, 3
            t(:, d) = [1, n, 1]
            if (random(5) == 1) t(:, d) = [n, 1, -1]
            if (random(3) == 1) cycle
            t(1, d) = random(n)
            t(2, d) = random(n)
            t(3, d) = sign(random(2), t(2, d) - t(1, d))
        end do
    end function

    subroutine random_case(routine)
        integer, intent(in) :: routine
        integer :: d(3, 3), s(3, 3), count, giver, expected(n, n, n), given(n, n, n)
        integer, allocatable :: flat(:), values(:)

        d = triplets()
        s = triplets()
        dest = -1
        call shmem_barrier_all()
        associate (to => dest(d(1, 1):d(2, 1):d(3, 1), d(1, 2):d(2, 2):d(3, 2), d(1, 3):d(2, 3):d(3, 3)), &
                   from => source(s(1, 1):s(2, 1):s(3, 1), s(1, 2):s(2, 2):s(3, 2), s(1, 3):s(2, 3):s(3, 3)))
            count = min(size(to), size(from))
            if (random(3) == 1) count = random(count)
            giver = left
            select case (routine)
            case (0)
                call shmem_put(to, from, count, right)
                call shmem_barrier_all()
            case (1)
                call shmem_put_nbi(ctx, to, from, count, right)
                call shmem_ctx_quiet(ctx)
                call shmem_barrier_all()
            case (2)
                call shmem_get(ctx, to, from, count, left)
            case (3)
                call shmem_get_nbi(to, from, count, left)
                call shmem_quiet()
            case (4)
                call shmem_put_signal_nbi(to, from, count, arrived, round, SHMEM_SIGNAL_SET, right)
                call check(shmem_signal_wait_until(arrived, SHMEM_CMP_EQ, round) == round, 'the signal')
            case (5)
                call shmem_getmem(to, from, count * storage_size(to) / 8, left)
            case (6)
                giver = 1
                call shmem_broadcast(SHMEM_TEAM_WORLD, to, from, count, giver)
            case default
                giver = npes - 1
                call shmem_max_reduce(SHMEM_TEAM_WORLD, to, from, count)
            end select
            flat = [(-1, i=1, size(to))]
        end associate
        given = filled(giver)
        values = pack(given(s(1, 1):s(2, 1):s(3, 1), s(1, 2):s(2, 2):s(3, 2), s(1, 3):s(2, 3):s(3, 3)), .true.)
        flat(:count) = values(:count)
        expected = -1
        associate (to => expected(d(1, 1):d(2, 1):d(3, 1), d(1, 2):d(2, 2):d(3, 2), d(1, 3):d(2, 3):d(3, 3)))
            to = reshape(flat, shape(to))
        end associate
        call check(all(dest == expected), 'a random section, with routine ' // achar(48 + routine))
        call shmem_barrier_all()
    end subroutine

    subroutine parts_of_elements()
        type(particle), save, target :: particles(4), copies(4)
        type(particle) :: own(4)
        real, save :: masses(4)
        character(2), save :: pairs(3)
        character(6) :: words(3)
        real, pointer :: component(:)

        particles = [(particle(me + i, -i, 7), i=1, 4)]
        own = particles
        pairs = ['ab', 'cd', 'ef']
        words = '......'
        call shmem_barrier_all()
        call shmem_put_nbi(masses, own%mass, 4, right)
        call shmem_get_nbi(words(:)(2:3), pairs, 3, right)
        call shmem_putmem(copies(4:1:-1), particles, 4 * storage_size(particles) / 8, right)
        call shmem_barrier_all()
        call check(all(masses == [(left + i, i=1, 4)]), 'a component')
        call check(all(words == ['.ab...', '.cd...', '.ef...']), 'substrings')
        call check(all(copies%label == [-4, -3, -2, -1]) .and. copies(4)%mass == left + 1, 'a derived type')
        call shmem_barrier_all()
        call shmem_put(pairs(1), 'xy', 1, right)
        call shmem_put(pairs(2)(2:), words(3)(3:3), 1, right)
        call shmem_putmem(pairs(3), 'z' // words(1)(2:2), 2, right)
        call shmem_barrier_all()
        call check(all(pairs == ['xy', 'cf', 'za']), 'single strings')
        component => particles%mass
        call get_through_pointer(component, own)
        call check(all(own%place(2) == [(right + i, i=1, 4)]), 'a component through a pointer')
        call shmem_max_reduce(SHMEM_TEAM_WORLD, copies%mass, particles%mass, 4)
        call check(all(copies%mass == [(npes - 1 + i, i=1, 4)]), 'a reduction of components')
    end subroutine

    subroutine get_through_pointer(remote, own)
        real, pointer, intent(in) :: remote(:)
        type(particle), intent(inout) :: own(:)

        call shmem_get_nbi(own%place(2), remote, 4, right)
        call shmem_quiet()
    end subroutine

    ! gfortran leaves a part of such an array's descriptor undefined.
    subroutine results_of_intrinsics()
        integer, allocatable :: shaped(:, :), packed(:)

        dest = -1
        call shmem_barrier_all()
        shaped = reshape(source, [n, n * n])
        packed = pack(source, source > 0)
        call shmem_put(dest, shaped, n**3, right)
        call shmem_get_nbi(packed, source, n**3, left)
        call shmem_barrier_all()
        call check(all(dest == filled(left)) .and. all(packed == pack(dest, .true.)), 'results of intrinsics')
        call shmem_barrier_all()
    end subroutine

    ! These are too large for the library to copy them when the call is made.
    subroutine large_arrays()
        integer, parameter :: length = 150000
        real, pointer :: u(:, :), v(:)
        real, allocatable :: own(:, :)

        call shmemx_allocate(u, [2, length])
        call shmemx_allocate(v, length)
        own = reshape([(real(i), i=1, 2 * length)], [2, length])
        call shmem_put_nbi(v, own(1, :) + 1, length, right)
        call shmem_put_nbi(u(2, :), own(1, :) - 1, length, right)
        call shmem_barrier_all()
        call check(all(v == own(1, :) + 1) .and. all(u(2, :) == v - 2) .and. all(u(1, :) == 0), 'expressions')
        call shmem_get_nbi(own(1, :), u(2, length:1:-1), length, left)
        call shmem_quiet()
        call check(all(own(1, length:1:-1) == v - 2) .and. all(own(2, :) == v), 'a large get with gaps')
        call shmem_barrier_all()
        call shmem_max_reduce(SHMEM_TEAM_WORLD, u(1, :), u(2, :), length)
        call check(all(u(1, :) == v - 2), 'a large reduction with gaps')
        call shmemx_deallocate(u)
        call shmemx_deallocate(v)
    end subroutine

    subroutine empty_and_assumed_size(any_size)
        integer, intent(inout) :: any_size(n, *)

        dest = -1
        call shmem_barrier_all()
        call shmem_put(dest(3:2, :, 1), source(2, 5:1, :), 0, right)
        call shmem_get_nbi(dest(1:0, 1, 1), source, 0, right)
        call shmem_sum_reduce(SHMEM_TEAM_WORLD, dest(2, 1:0, 1), source(2, :, 1), 0)
        call shmem_barrier_all()
        call check(all(dest == -1), 'empty sections')
        call shmem_get(any_size, source, n**3, left)
        call check(all(dest == filled(left)), 'an assumed-size array')
    end subroutine

    subroutine other_lower_bounds(from_zero, from_below)
        integer :: from_zero(0:*), from_below(2, -4:*)

        from_zero(:n**3 - 1) = -1
        call shmem_get(from_zero, from_below, n**3, left)
        call check(all(from_zero(:n**3 - 1) == pack(filled(left), .true.)), &
                   'assumed-size arrays that do not start at 1')
    end subroutine
end program
