! Every put and get moves exactly the bytes that its element size implies, at addresses aligned to only 4 bytes.
program transfers
    implicit none
    include 'shmem.fh'
    integer, parameter :: bytes = 200, nelems = 3
    integer :: me, npes, left, right
    integer(8) :: alignment
    integer :: misalignment
    integer(1) :: inbox(bytes), outbox(bytes), fetched(bytes)
    common /boxes/ alignment, misalignment, inbox, outbox, fetched
    external :: shmem_integer_put, shmem_integer_get, shmem_integer_put_nbi, shmem_integer_get_nbi
    external :: shmem_integer_iput, shmem_integer_iget
    external :: shmem_logical_put, shmem_logical_get, shmem_logical_put_nbi, shmem_logical_get_nbi
    external :: shmem_logical_iput, shmem_logical_iget
    external :: shmem_real_put, shmem_real_get, shmem_real_put_nbi, shmem_real_get_nbi
    external :: shmem_real_iput, shmem_real_iget
    external :: shmem_double_put, shmem_double_get, shmem_double_put_nbi, shmem_double_get_nbi
    external :: shmem_double_iput, shmem_double_iget
    external :: shmem_complex_put, shmem_complex_get, shmem_complex_put_nbi, shmem_complex_get_nbi
    external :: shmem_complex_iput, shmem_complex_iget
    external :: shmem_put4, shmem_get4, shmem_put4_nbi, shmem_get4_nbi
    external :: shmem_iput4, shmem_iget4
    external :: shmem_put32, shmem_get32, shmem_put32_nbi, shmem_get32_nbi
    external :: shmem_iput32, shmem_iget32
    external :: shmem_put8, shmem_get8, shmem_put8_nbi, shmem_get8_nbi
    external :: shmem_iput8, shmem_iget8
    external :: shmem_put64, shmem_get64, shmem_put64_nbi, shmem_get64_nbi
    external :: shmem_iput64, shmem_iget64
    external :: shmem_put128, shmem_get128, shmem_put128_nbi, shmem_get128_nbi
    external :: shmem_iput128, shmem_iget128
    external :: shmem_putmem, shmem_getmem, shmem_putmem_nbi, shmem_getmem_nbi
    external :: shmem_character_put, shmem_character_get, shmem_character_put_nbi, shmem_character_get_nbi
    external :: shmem_put

    call shmem_init()
    call find_neighbours()
    outbox = pattern(me)

    call contiguous('shmem_integer_*', 4, shmem_integer_put, shmem_integer_get)
    call contiguous('shmem_integer_*_nbi', 4, shmem_integer_put_nbi, shmem_integer_get_nbi)
    call strided('shmem_integer_i*', 4, shmem_integer_iput, shmem_integer_iget)
    call contiguous('shmem_logical_*', 4, shmem_logical_put, shmem_logical_get)
    call contiguous('shmem_logical_*_nbi', 4, shmem_logical_put_nbi, shmem_logical_get_nbi)
    call strided('shmem_logical_i*', 4, shmem_logical_iput, shmem_logical_iget)
    call contiguous('shmem_real_*', 4, shmem_real_put, shmem_real_get)
    call contiguous('shmem_real_*_nbi', 4, shmem_real_put_nbi, shmem_real_get_nbi)
    call strided('shmem_real_i*', 4, shmem_real_iput, shmem_real_iget)
    call contiguous('shmem_double_*', 8, shmem_double_put, shmem_double_get)
    call contiguous('shmem_double_*_nbi', 8, shmem_double_put_nbi, shmem_double_get_nbi)
    call strided('shmem_double_i*', 8, shmem_double_iput, shmem_double_iget)
    call contiguous('shmem_complex_*', 8, shmem_complex_put, shmem_complex_get)
    call contiguous('shmem_complex_*_nbi', 8, shmem_complex_put_nbi, shmem_complex_get_nbi)
    call strided('shmem_complex_i*', 8, shmem_complex_iput, shmem_complex_iget)
    call contiguous('shmem_*4', 4, shmem_put4, shmem_get4)
    call contiguous('shmem_*4_nbi', 4, shmem_put4_nbi, shmem_get4_nbi)
    call strided('shmem_i*4', 4, shmem_iput4, shmem_iget4)
    call contiguous('shmem_*32', 4, shmem_put32, shmem_get32)
    call contiguous('shmem_*32_nbi', 4, shmem_put32_nbi, shmem_get32_nbi)
    call strided('shmem_i*32', 4, shmem_iput32, shmem_iget32)
    call contiguous('shmem_*8', 8, shmem_put8, shmem_get8)
    call contiguous('shmem_*8_nbi', 8, shmem_put8_nbi, shmem_get8_nbi)
    call strided('shmem_i*8', 8, shmem_iput8, shmem_iget8)
    call contiguous('shmem_*64', 8, shmem_put64, shmem_get64)
    call contiguous('shmem_*64_nbi', 8, shmem_put64_nbi, shmem_get64_nbi)
    call strided('shmem_i*64', 8, shmem_iput64, shmem_iget64)
    call contiguous('shmem_*128', 16, shmem_put128, shmem_get128)
    call contiguous('shmem_*128_nbi', 16, shmem_put128_nbi, shmem_get128_nbi)
    call strided('shmem_i*128', 16, shmem_iput128, shmem_iget128)
    call contiguous('shmem_*mem', 1, shmem_putmem, shmem_getmem)
    call contiguous('shmem_*mem_nbi', 1, shmem_putmem_nbi, shmem_getmem_nbi)
    call contiguous('shmem_put', 8, shmem_put, shmem_get8)
    call characters('shmem_character_*', shmem_character_put, shmem_character_get)
    call characters('shmem_character_*_nbi', shmem_character_put_nbi, shmem_character_get_nbi)

    call shmem_finalize()
    print '(a, i0)', 'passed on PE ', me
contains
    include 'checks.inc'

    function pattern(pe)
        integer, intent(in) :: pe
        integer(1) :: pattern(bytes)
        integer :: i

        pattern = [(int(1 + mod(i + 37 * pe, 127), 1), i = 1, bytes)]
    end function

    ! What a zeroed box holds after a transfer from a PE's outbox.
    function expected(pe, width, dst, sst)
        integer, intent(in) :: pe, width, dst, sst
        integer(1) :: expected(bytes), source(bytes)
        integer :: i

        source = pattern(pe)
        expected = 0
        do i = 0, nelems - 1
            expected(i * dst * width + 1:(i * dst + 1) * width) = source(i * sst * width + 1:(i * sst + 1) * width)
        end do
    end function

    subroutine clear_boxes()
        inbox = 0
        fetched = 0
        call shmem_barrier_all()
    end subroutine

    subroutine contiguous(name, width, put, get)
        character(*), intent(in) :: name
        integer, intent(in) :: width
        external :: put, get

        call clear_boxes()
        call put(inbox, outbox, 0, left)
        call put(inbox, outbox, nelems, right)
        call get(fetched, outbox, nelems, right)
        call shmem_quiet()
        call check(all(fetched == expected(right, width, 1, 1)), name//': get')
        call shmem_barrier_all()
        call check(all(inbox == expected(left, width, 1, 1)), name//': put')
    end subroutine

    subroutine strided(name, width, put, get)
        character(*), intent(in) :: name
        integer, intent(in) :: width
        external :: put, get

        call clear_boxes()
        call put(inbox, outbox, 2, 5, nelems, right)
        call get(fetched, outbox, 4, 2, nelems, right)
        call check(all(fetched == expected(right, width, 4, 2)), name//': get')
        call shmem_barrier_all()
        call check(all(inbox == expected(left, width, 2, 5)), name//': put')
    end subroutine

    ! The count decides how much moves; the strings' own lengths do not.
    subroutine characters(name, put, get)
        character(*), intent(in) :: name
        external :: put, get
        character(10), save :: received, own
        character(2) :: pieces(4)

        received = '..........'
        pieces = '..'
        own = 'PE '//achar(iachar('a') + me)//' wrote'
        call shmem_barrier_all()
        call put(received, own, 6, right)
        call get(pieces, own, 5, right)
        call shmem_barrier_all()
        call check(received == 'PE '//achar(iachar('a') + left)//' w....', name//': put')
        call check(all(pieces == ['PE', ' '//achar(iachar('a') + right), ' .', '..']), name//': get')
    end subroutine
end program
