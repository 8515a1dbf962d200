! Fortran's own entry points, its locks and its loads. With an argument, the barrier is missing.
program ring
  implicit none
  include 'shmem.fh'
  integer :: shmem_my_pe, me
  integer, save :: inbox(4), total, lock = 0
  integer :: seen(1)

  call shmem_init()
  me = shmem_my_pe()
  call shmem_set_lock(lock)
  call shmem_integer_get(seen, total, 1, 0)
  call shmem_integer_put(total, seen + 1, 1, 0)
  call shmem_clear_lock(lock)

  if (me == 0) call shmem_integer_put(inbox, [1, 2, 3, 4], 4, 1)
  if (command_argument_count() == 0) call shmem_barrier_all()
  if (me == 1) seen(1) = inbox(3)
  if (seen(1) < 0) stop 1
  call shmem_finalize()
end program
