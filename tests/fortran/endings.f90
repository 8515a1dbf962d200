! Usage: endings CASE DIRECTORY. Each PE leaves output in the buffers of standard output and of a file of its own.
program endings
    implicit none
    include 'shmemx.fh'
    integer :: me, npes, left, right, number
    integer, save :: never = 0, counter = 41
    integer, external :: shmem_int4_finc
    character(32) :: how
    character(4096) :: directory
    character(4) :: text = 'none'

    call get_command_argument(1, how)
    call get_command_argument(2, directory)
    if (how == 'init_without_finalize' .or. how == 'stop_3_after_finalize') then
        call shmem_init()
    else
        call start_pes(0)
    end if
    call find_neighbours()
    open (10, file=trim(directory)//'/'//achar(iachar('0') + me))
    write (10, '(a, i0)') 'file of PE ', me
    open (newunit=number, file=trim(directory)//'/new'//achar(iachar('0') + me))
    write (text, '(a)') 'none'  ! leaves a unit that has a negative number too, and no file
    write (number, '(a, i0)') 'file of PE ', me
    print '(a, i0)', 'output of PE ', me
    call shmem_barrier_all()

    select case (how)
    case ('stop')
        stop
    case ('early_stop')
        if (me /= 0) stop
        call sleep(1)
        call check(shmem_int4_finc(counter, right) == 41, 'a PE that has stopped still serves')
    case ('stop_3_after_finalize')
        call shmem_finalize()
        if (me == npes - 1) stop 3
    case ('stop_3_after_the_others')
        if (me /= npes - 1) stop
        call sleep(1)
        stop 3
    case ('global_exit_during_print')
        if (me /= npes - 1) print *, waited()
        call sleep(1)
        call shmem_global_exit(6)
    case ('end', 'init_without_finalize')
        continue
    case default
        if (me == npes - 1) call end_alone()
        call shmem_int4_wait(never, 0)
    end select
contains
    include 'checks.inc'

    integer function waited()
        call shmem_int4_wait(never, 0)
        waited = never
    end function

    subroutine end_alone()
        select case (how)
        case ('stop_3')
            stop 3
        case ('error_stop')
            error stop
        case ('error_stop_4')
            error stop 4
        case ('exit_5')
            call exit(5)
        case ('global_exit_0')
            call shmem_global_exit(0)
        case ('global_exit_6')
            call shmem_global_exit(6)
        case ('mistake')
            number = shmem_int4_finc(counter, npes)
        case ('mistake_in_print')
            print *, shmem_int4_finc(counter, npes)
        case ('runtime_error')
            read (text, *) number
        case ('runtime_error_in_write')
            write (10, '(i3)') text
        end select
        call check(.false., 'the PE ends')
    end subroutine
end program
