! Starting, queries, the heap, teams, contexts and threads. It is standard Fortran 2018.
program management
    use, intrinsic :: iso_c_binding
    use shmem
    implicit none(type, external)
    integer :: me, npes, left, right, provided, stat, major, minor
    logical :: is_running
    character(20) :: vendor

    call shmem_query_initialized(is_running)
    if (is_running) error stop
    call shmem_init_thread(SHMEM_THREAD_MULTIPLE, provided, stat)
    call begin()
    call check(stat == 0 .and. provided == SHMEM_THREAD_MULTIPLE, 'init_thread')
    call shmem_query_initialized(is_running)
    call shmem_query_thread(stat)
    call shmem_info_get_version(major, minor)
    call shmem_info_get_name(vendor)
    call check(is_running .and. stat == provided .and. vendor == SHMEM_VENDOR_STRING, 'queries')
    call check(major == SHMEM_MAJOR_VERSION .and. minor == SHMEM_MINOR_VERSION, 'the version')
    if (shmem_pe_accessible(npes) .or. .not. shmem_pe_accessible(right)) error stop

    call shmem_pcontrol(1)
    call shmemx_region_begin('all  ')
    call pointer_arrays()
    call undefined_components()
    call blocks_of_bytes()
    call teams()
    call threads()
    call shmemx_region_end('all')
    call check(shmemx_wtime() > 0, 'the clock')
    call shmem_finalize()
    call finish()
contains
    include 'support.inc'

    subroutine pointer_arrays()
        real, pointer :: u(:, :), scalar
        complex(c_double), pointer, contiguous :: w(:, :, :)
        integer, pointer :: v(:)

        call shmemx_allocate(u, [4, 3], lbounds=[0, -1])
        call shmemx_allocate(w, [2_c_size_t, 3_c_size_t, 4_c_size_t], stat=stat)
        call shmemx_allocate(scalar)
        call check(all(lbound(u) == [0, -1]) .and. all(ubound(u) == [3, 1]) .and. all(u == 0), 'bounds')
        call check(stat == 0 .and. all(lbound(w) == 1) .and. all(shape(w) == [2, 3, 4]), 'the shape')
        call shmem_barrier_all()
        call shmem_p(u(3, 0), 1.0 + me, right)
        call shmem_p(scalar, 2.0, right)
        call shmem_put(w(2, 3, 4), cmplx(1, 2, c_double), 1, right)
        call shmem_barrier_all()
        call check(u(3, 0) == 1 + left .and. sum(u) == 1 + left .and. scalar == 2 .and. sum(w) == (1, 2), 'symmetry')
        call shmemx_deallocate(u)
        call shmemx_deallocate(w)
        call shmemx_deallocate(scalar)
        call check(.not. (associated(u) .or. associated(scalar)), 'deallocate')

        call shmemx_allocate(v, -3)
        call check(associated(v) .and. size(v) == 0, 'an empty array')
        call shmemx_deallocate(v)
        call shmemx_allocate(u, [huge(0), huge(0)], stat=stat)
        call check(stat /= 0 .and. .not. associated(u), 'no room')
    end subroutine

    ! gfortran does not describe such pointers. These lie where pointers of another type and rank have been.
    subroutine undefined_components()
        type grid
            real(c_double), pointer :: u(:, :)
            character(5), pointer :: names(:)
        end type
        type former
            integer(c_int8_t), pointer :: bytes(:)
            integer(c_int64_t) :: rest(30) = 77
        end type
        type(former), target :: place
        integer(c_int8_t), target :: some(3)
        type(grid), pointer :: g

        place%bytes => some
        call c_f_pointer(c_loc(place), g)
        call shmemx_allocate(g%u, [40, 3])
        call shmemx_allocate(g%names, 2)
        call shmem_put(g%u(40, :), [1.0_c_double, 2.0_c_double, 3.0_c_double], 3, right)
        call shmem_put(g%names, ['first', 'other'], 2, right)
        call shmem_barrier_all()
        call check(all(shape(g%u) == [40, 3]) .and. sum(g%u) == 6 .and. g%u(40, 3) == 3, 'an undefined component')
        call check(g%names(1) == 'first' .and. g%names(2) == 'other', 'undefined strings')
        call shmemx_deallocate(g%u)
        call shmemx_deallocate(g%names)
    end subroutine

    subroutine blocks_of_bytes()
        type pair
            integer(c_int) :: a, b
        end type
        type(pair), pointer :: own(:), all_pairs(:), direct(:)
        type(shmem_signal_t), save :: arrived
        type(c_ptr) :: first, second
        type(pair) :: got

        first = shmem_realloc(shmem_malloc(8), 64)
        second = shmem_calloc(8, 8_c_size_t)
        call c_f_pointer(first, own, [8])
        call c_f_pointer(second, all_pairs, [8])
        own = pair(me, -me)
        if (shmem_addr_accessible(got, right) .or. .not. shmem_addr_accessible(own, right)) error stop
        call c_f_pointer(shmem_ptr(own, me), direct, [8])
        call check(direct(8)%b == -me, 'ptr')
        call c_f_pointer(shmem_team_ptr(SHMEM_TEAM_WORLD, own(2), me), direct, [1])
        call check(associated(direct, own(2:2)), 'team_ptr')
        call shmem_sync_all()

        call shmem_getmem_nbi(got, own, 8, right)
        call shmem_putmem_nbi(all_pairs(1), own, 8, right)
        call shmem_putmem_signal(all_pairs(2), own, 8, arrived, 1, SHMEM_SIGNAL_ADD, right)
        call shmem_putmem_signal_nbi(all_pairs(3), own, 8, arrived, 1, SHMEM_SIGNAL_ADD, right)
        call shmem_barrier_all()
        call check(got%b == -right .and. all(all_pairs(:3)%b == -left) .and. arrived%value == 2, 'bytes')
        call shmem_barrier_all()
        call shmem_broadcastmem(SHMEM_TEAM_WORLD, all_pairs, own, 64, 1)
        call check(all(all_pairs%b == -1), 'broadcastmem')
        call shmem_fcollectmem(SHMEM_TEAM_WORLD, all_pairs, own, 8)
        call check(all_pairs(npes)%a == npes - 1, 'fcollectmem')
        call shmem_collectmem(SHMEM_TEAM_WORLD, all_pairs, own, 16)
        call check(all_pairs(2 * npes)%a == npes - 1, 'collectmem')
        call shmem_alltoallmem(SHMEM_TEAM_WORLD, all_pairs, own, 8)
        call check(all_pairs(2)%b == -1, 'alltoallmem')
        all_pairs = pair(0, 0)
        call shmem_alltoallsmem(SHMEM_TEAM_WORLD, all_pairs, own, 16, 8, 1)
        call check(all_pairs(2)%a == 0 .and. all_pairs(3)%a == 1, 'alltoallsmem')
        call shmem_free(first)
        call shmem_free(second)

        first = shmem_align(4096, 8)
        second = shmem_malloc_with_hints(8, SHMEM_MALLOC_ATOMICS_REMOTE)
        call check(mod(transfer(first, 0_c_intptr_t), 4096_c_intptr_t) == 0 .and. c_associated(second), 'align')
    end subroutine

    subroutine teams()
        type(shmem_team_t) :: others, row, column, found
        type(shmem_team_config_t) :: config
        type(shmem_ctx_t) :: ctx
        integer, save :: total, arrived

        call check(logical(others == SHMEM_TEAM_INVALID .and. ctx == SHMEM_CTX_INVALID), 'handles start as invalid')
        call shmem_team_split_strided(SHMEM_TEAM_WORLD, 1, 1, npes - 1, shmem_team_config_t(2), &
                                      SHMEM_TEAM_NUM_CONTEXTS, others)
        call check((others /= SHMEM_TEAM_INVALID) .eqv. me > 0, 'split_strided')
        if (me > 0) then
            call check(shmem_team_my_pe(others) == me - 1, 'team_my_pe')
            call check(shmem_team_translate_pe(others, 0, SHMEM_TEAM_WORLD) == 1, 'translate_pe')
            call shmem_team_get_config(others, SHMEM_TEAM_NUM_CONTEXTS, config)
            call shmem_team_create_ctx(others, 0, ctx)
            call shmem_ctx_get_team(ctx, found)
            call check(config%num_contexts == 2 .and. found == others .and. ctx /= SHMEM_CTX_DEFAULT, 'the context')
            call shmem_ctx_session_start(ctx, SHMEM_CTX_SESSION_BATCH, shmem_ctx_session_config_t(1), &
                                         SHMEM_CTX_SESSION_TOTAL_OPS)
            call shmem_atomic_inc(ctx, arrived, 0)
            call shmem_ctx_session_stop(ctx)
            call shmem_ctx_destroy(ctx)
            call shmem_sync(others)
            call shmem_sum_reduce(others, total, arrived, 1)
            call check(total == npes - 1 .and. arrived == merge(total, 0, me == 1), "the team's numbers")
            call shmem_team_destroy(others)
        end if

        call shmem_team_split_2d(SHMEM_TEAM_WORLD, 1, row, column)
        call check(shmem_team_n_pes(row) == 1, 'rows')
        call check(shmem_team_n_pes(column) == npes, 'columns')
        call shmem_team_sync(column, stat)
        call check(stat == 0, 'team_sync')
        call shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, npes + 1, others, stat)
        call check(stat /= 0 .and. others == SHMEM_TEAM_INVALID, 'a split that fails')
    end subroutine

    subroutine threads()
        integer, save :: table(2, 64), total
        integer :: i

        !$omp parallel do num_threads(3)
        do i = 1, 64
            call shmem_put(table(2:1:-1, i), [i, me], 2, right)
            call shmem_atomic_add(total, i, right)
        end do
        call shmem_barrier_all()
        call check(all(table(1, :) == left) .and. sum(table(2, :)) == 2080 .and. total == 2080, 'threads')
    end subroutine
end program
