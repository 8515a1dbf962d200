! Heat spreads through a plate that is cut into strips of rows, one for each PE. A row has gaps in Fortran.
program heat
  use shmem
  implicit none
  integer, parameter :: rows = 16, columns = 32
  real(8), pointer :: u(:, :)
  real(8), save :: own, total
  integer :: me, npes, step

  call shmem_init()
  me = shmem_my_pe()
  npes = shmem_n_pes()
  call shmemx_allocate(u, [rows + 2, columns], lbounds=[0, 1])  ! symmetric, and zero
  if (me == 0) u(1, 1) = 1000

  do step = 1, 100
    call shmem_put(u(rows + 1, :), u(1, :), columns, modulo(me - 1, npes))
    call shmem_put(u(0, :), u(rows, :), columns, modulo(me + 1, npes))
    call shmem_barrier_all()
    u(1:rows, :) = (u(0:rows - 1, :) + u(2:, :) + cshift(u(1:rows, :), 1, 2) + cshift(u(1:rows, :), -1, 2)) / 4
    call shmem_barrier_all()
  end do

  own = sum(u(1:rows, :))
  call shmem_sum_reduce(SHMEM_TEAM_WORLD, total, own, 1)
  if (abs(total - 1000) > 1d-6) error stop 'heat was lost'
  if (me == 0) print '(a, f0.3, a)', 'total heat ', total, ': correct'
  call shmemx_deallocate(u)
  call shmem_finalize()
end program
