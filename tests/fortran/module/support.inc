! Included after CONTAINS, in a program that declares the integers me, npes, left and right.

subroutine begin()
    character(16) :: text
    integer :: expected

    call shmem_init()
    me = shmem_my_pe()
    npes = shmem_n_pes()
    left = mod(me + npes - 1, npes)
    right = mod(me + 1, npes)
    call get_environment_variable('EXPECTED_PES', text)
    read (text, *) expected
    call check(npes == expected, 'the number of PEs')
end subroutine

subroutine check(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what

    if (holds) return
    write (0, '(a, i0, 2a)') 'PE ', me, ': check failed: ', what
    error stop 99
end subroutine

subroutine finish()
    call shmem_finalize()
    print '(a, i0)', 'passed on PE ', me
end subroutine
