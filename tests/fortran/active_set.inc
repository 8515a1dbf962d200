! Sets the host's first, log_stride, members and rank, and calls its on_members on the PEs of that active set.
subroutine on_set(set_first, set_log_stride, set_members)
    integer, intent(in) :: set_first, set_log_stride, set_members

    first = set_first
    log_stride = set_log_stride
    members = set_members
    do rank = 0, members - 1
        if (me == first + rank * 2**log_stride) call on_members()
    end do
    call shmem_barrier_all()
end subroutine
