! A row has gaps, so Fortran passes a copy of it.
program section
  implicit none
  include 'shmem.fh'
  real(8), save :: grid(100, 100), row(100)
  call shmem_init()
  call shmem_double_put(grid(1, :), row, 100, 0)
  call shmem_finalize()
end program
