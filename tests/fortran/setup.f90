! The queries, SHMEM_PTR, the cache routines and regions.
program setup
    implicit none
    include 'shmem.fh'
    integer :: me, npes, left, right
    integer, external :: my_pe, num_pes
    logical, external :: shmem_pe_accessible, shmem_addr_accessible
    integer, save :: saved
    integer, allocatable :: private(:)
    integer :: major, minor, seen
    pointer (address, seen)
    character(SHMEM_MAX_NAME_LEN) :: name
    character(8) :: short

    call shmem_init()
    call find_neighbours()
    call check(my_pe() == me, 'my_pe')
    call check(num_pes() == npes, 'num_pes')

    allocate (private(1))
    call check(shmem_pe_accessible(right), 'a PE of the job is accessible')
    call check(.not. shmem_pe_accessible(npes), 'a PE beyond the job is not accessible')
    call check(shmem_addr_accessible(saved, right), 'a saved variable is accessible')
    call check(.not. shmem_addr_accessible(private(1), right), 'an allocatable is not accessible')
    deallocate (private)

    saved = 100 + me
    call shmem_set_cache_inv()
    call shmem_set_cache_line_inv(saved)
    call shmem_udcflush()
    call shmem_udcflush_line(saved)
    call shmem_clear_cache_inv()
    call check(saved == 100 + me, 'the cache routines change nothing')

    short = 'meeting'
    call shmem_pcontrol(1)
    call shmemx_region_begin(short)
    call shmem_barrier_all()
    call shmemx_region_end('meeting')
    address = shmem_ptr(saved, me)
    call check(address == loc(saved), 'shmem_ptr to this PE')
    address = shmem_ptr(saved, right)
    if (address /= 0) call check(seen == 100 + right, 'shmem_ptr to a neighbour')
    if (address /= 0 .and. me == 0) print '(a)', 'the neighbour is mapped'

    call shmem_info_get_version(major, minor)
    call check(major == SHMEM_MAJOR_VERSION .and. minor == SHMEM_MINOR_VERSION, 'the version')
    name = repeat('x', len(name))
    call shmem_info_get_name(name)
    call check(name == SHMEM_VENDOR_STRING, 'the name is padded with blanks')
    short = 'xxxxxxxx'
    call shmem_info_get_name(short(1:3))
    call check(short == name(1:3)//'xxxxx', 'the name is cut to the variable')

    call shmem_finalize()
    print '(a, i0)', 'passed on PE ', me
contains
    include 'checks.inc'
end program
