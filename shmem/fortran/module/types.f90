! The module `shmem`: OpenSHMEM 1.6 for gfortran. It holds only declarations, so programs link no object file for it.
module shmem
  use, intrinsic :: iso_c_binding, only: c_int, c_int64_t, c_intptr_t, c_ptr, c_size_t
  implicit none
  private

  type, bind(c), public :: shmem_team_t
    integer(c_intptr_t), private :: handle = 0
  end type

  type, bind(c), public :: shmem_ctx_t
    integer(c_intptr_t), private :: handle = 0
  end type

  type, bind(c), public :: shmem_signal_t
    integer(c_int64_t) :: value = 0
  end type

  type, bind(c), public :: shmem_team_config_t
    integer(c_int) :: num_contexts = 0
  end type

  type, bind(c), public :: shmem_ctx_session_config_t
    integer(c_size_t) :: total_ops = 0
  end type

  ! Fortran ignores case, so the operators SHMEM_SIGNAL_SET and SHMEM_SIGNAL_ADD are the routines of those names.
  abstract interface
    subroutine signal_operator(sig_addr, signal, pe) bind(c)
      import
      type(shmem_signal_t), target :: sig_addr
      integer(4), value :: signal, pe
    end subroutine
  end interface

  public :: operator(==), operator(/=)

  interface operator(==)
    elemental logical(4) function quietus_same_team(a, b)
      import
      type(shmem_team_t), intent(in) :: a, b
    end function
    elemental logical(4) function quietus_same_ctx(a, b)
      import
      type(shmem_ctx_t), intent(in) :: a, b
    end function
  end interface

  interface operator(/=)
    elemental logical(4) function quietus_other_team(a, b)
      import
      type(shmem_team_t), intent(in) :: a, b
    end function
    elemental logical(4) function quietus_other_ctx(a, b)
      import
      type(shmem_ctx_t), intent(in) :: a, b
    end function
  end interface

  ! The rest is generated from the C headers.
