! The transfers and collectives for the type T. V makes values of integers, and SAME compares values.
block
    T, save :: remote(8), source(8), gathered(32), word
    T :: local(8), scalar
    T, pointer :: grid(:, :), single
    type record
        integer :: other
        T :: field
    end type
    type(record) :: records(3)
    integer, parameter :: k(8) = [1, 2, 3, 4, 5, 6, 7, 9]

    source = V(k + me)
    call shmem_barrier_all()
    call shmem_put(remote, source, 2, right)
    call shmem_put_nbi(ctx, remote(3:), source(3:), 2_8, right)
    call shmem_iput(remote(5:), source(5:), 2, 2, 2, right)
    call shmem_ibput(ctx, remote(6:), source(6:), 2, 2, 1, 2, right)
    call shmem_put(word, source(2), 1, right)
    call shmem_ctx_quiet(ctx)
    call shmem_barrier_all()
    call check(logical(all(remote SAME V(k + left)) .and. (word SAME V(2 + left))), 'puts of ' // NAME)

    call shmem_get(ctx, local, source, 2, right)
    call shmem_get_nbi(local(3:), source(3:), 2, right)
    call shmem_iget(ctx, local(5:), source(5:), 2, 2, 2, right)
    call shmem_ibget(local(6:), source(6:), 2_8, 2_8, 1_8, 2_8, right)
    call shmem_get(scalar, source(3), 1, right)
    call shmem_quiet()
    call check(logical(all(local SAME V(k + right)) .and. (scalar SAME V(3 + right))), 'gets of ' // NAME)

    call shmem_barrier_all()
    call shmem_put_signal(remote, source(5:), 4, arrived, 1, SHMEM_SIGNAL_ADD, right)
    call shmem_put_signal_nbi(ctx, remote(5:), source, 4, arrived, 1_8, SHMEM_SIGNAL_ADD, right)
    signals = signals + 2
    call check(logical(shmem_signal_wait_until(arrived, SHMEM_CMP_EQ, signals) == signals), 'the signal of ' // NAME)
    call check(logical(all(remote SAME V(cshift(k, 4) + left))), 'puts with a signal of ' // NAME)
    call shmem_ctx_quiet(ctx)
    call shmem_barrier_all()

#ifndef IS_TEXT
    scalar = V(5 + me)
    call shmem_p(word, scalar, right)
    call shmem_p(ctx, remote(1), scalar, right)
    call shmem_ctx_quiet(ctx)
    call shmem_barrier_all()
    call check(logical(all([word, remote(1)] SAME V(5 + left))), 'p of ' // NAME)
    call check(logical(all([shmem_g(word, right), shmem_g(ctx, word, right)] SAME V(5 + me))), 'g of ' // NAME)
    call shmem_barrier_all()
#endif

    call shmemx_allocate(grid, [2, 3], [0, 5])
    call shmemx_allocate(single)
    call shmem_put_nbi(grid(1, :), source(5:1:-2), 3, right)
    call shmem_put(single, source, 1, right)
    call shmem_barrier_all()
    call check(all(lbound(grid) == [0, 5]) .and. all(ubound(grid) == [1, 7]), 'the bounds of ' // NAME)
    call check(logical(all([grid(1, 5), grid(1, 6), single] SAME V(k(5:1:-2) + left))), 'allocated ' // NAME)
    call shmem_get_nbi(records%field, grid(1, :), 3, right)
    call shmem_quiet()
    call check(logical(all(records%field SAME V(k(5:1:-2) + me))), 'a component of ' // NAME)
    call shmemx_deallocate(grid)
    call shmemx_deallocate(single)
    call check(.not. (associated(grid) .or. associated(single)), 'deallocated ' // NAME)

    call shmem_broadcast(SHMEM_TEAM_WORLD, remote, source, 8, npes - 1)
    call check(logical(all(remote SAME V(k + npes - 1))), 'broadcast of ' // NAME)
    call shmem_fcollect(SHMEM_TEAM_WORLD, gathered, source, 2, stat)
    call check(logical(stat == 0 .and. all(gathered(:2 * npes) SAME V([(k(:2) + i, i=0, npes - 1)]))), 'fcollect of ' // NAME)
    call shmem_alltoall(SHMEM_TEAM_WORLD, remote, source, 1)
    call check(logical(all(remote(:npes) SAME V(k(me + 1) + pes))), 'alltoall of ' // NAME)
    call shmem_barrier_all()
    call shmem_collect(SHMEM_TEAM_WORLD, gathered, source, me)
    call check(logical(all(gathered(:sum(pes)) SAME V([(k(:i) + i, i=0, npes - 1)]))), 'collect of ' // NAME)
    gathered = V(0)
    call shmem_alltoalls(SHMEM_TEAM_WORLD, gathered, source, 3, 2, 1)
    call check(logical(all(gathered(:3 * npes:3) SAME V(k(2 * me + 1) + pes))), 'alltoalls of ' // NAME)
    call check(logical(all(gathered(2::3) SAME V(0))), 'the gaps of alltoalls of ' // NAME)

#ifdef IS_NUMBER
    call shmem_sum_reduce(SHMEM_TEAM_WORLD, remote, source, 8)
    call check(logical(all(remote == V(npes * k + sum(pes)))), 'sum of ' // NAME)
    call shmem_prod_reduce(SHMEM_TEAM_WORLD, word, source(2), 1_8)
    call check(logical(word == product(V(2 + pes))), 'product of ' // NAME)
    call shmem_sum_inscan(SHMEM_TEAM_WORLD, remote, source, 8)
    call check(logical(all(remote == V((me + 1) * k + sum(pes(:me + 1))))), 'inscan of ' // NAME)
    call shmem_sum_exscan(SHMEM_TEAM_WORLD, remote, source, 8)
    call check(logical(all(remote == V(me * k + sum(pes(:me))))), 'exscan of ' // NAME)
#endif
#ifdef IS_ORDERED
    word = V(me - 1)
    call shmem_max_reduce(SHMEM_TEAM_WORLD, remote(1), word, 1)
    call shmem_min_reduce(SHMEM_TEAM_WORLD, word, word, 1)
    call check(logical(remote(1) == V(npes - 2) .and. word == V(-1)), 'maximum and minimum of ' // NAME)
#endif
#if defined IS_INTEGER || defined IS_LOGICAL
    call shmem_and_reduce(SHMEM_TEAM_WORLD, remote, source, 8)
    call check(logical(all(remote SAME V([(iall(k(i) + pes), i=1, 8)]))), 'and of ' // NAME)
    call shmem_or_reduce(SHMEM_TEAM_WORLD, remote, source, 8)
    call check(logical(all(remote SAME V([(iany(k(i) + pes), i=1, 8)]))), 'or of ' // NAME)
    call shmem_xor_reduce(SHMEM_TEAM_WORLD, remote, source, 8)
    call check(logical(all(remote SAME V([(iparity(k(i) + pes), i=1, 8)]))), 'xor of ' // NAME)
#endif
    call shmem_barrier_all()
end block
#undef T
#undef NAME
#undef K
