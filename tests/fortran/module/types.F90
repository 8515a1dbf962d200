! Every routine that is generic over types, on every type.
program types
    use shmem
    implicit none
    integer :: me, npes, left, right, i, stat
    integer :: signals = 0
    integer, allocatable :: pes(:)
    type(shmem_signal_t), save :: arrived
    type(shmem_ctx_t) :: ctx

    call begin()
    pes = [(i, i=0, npes - 1)]
    call shmem_ctx_create(SHMEM_CTX_PRIVATE, ctx)

#define SAME ==
#define IS_NUMBER
#define IS_ORDERED
#define IS_INTEGER
#define V(x) int(x, K)
#define T integer(1)
#define NAME "integer(1)"
#define K 1
#include "one_type.inc"
#define T integer(2)
#define NAME "integer(2)"
#define K 2
#include "one_type.inc"
#define T integer(4)
#define NAME "integer(4)"
#define K 4
#include "one_type.inc"
#define T integer(8)
#define NAME "integer(8)"
#define K 8
#include "one_type.inc"

#undef IS_INTEGER
#undef V
#define V(x) real(x, K)
#define T real(4)
#define NAME "real(4)"
#define K 4
#include "one_type.inc"
#define T real(8)
#define NAME "real(8)"
#define K 8
#include "one_type.inc"
#define T real(16)
#define NAME "real(16)"
#define K 16
#include "one_type.inc"

#undef IS_ORDERED
#undef V
#define V(x) cmplx(x, 2 * (x), K)
#define T complex(4)
#define NAME "complex(4)"
#define K 4
#include "one_type.inc"
#define T complex(8)
#define NAME "complex(8)"
#define K 8
#include "one_type.inc"
#define T complex(16)
#define NAME "complex(16)"
#define K 16
#include "one_type.inc"

#undef IS_NUMBER
#undef SAME
#undef V
#define IS_LOGICAL
#define SAME .eqv.
#define V(x) logical(btest(x, 0), K)
#define T logical(1)
#define NAME "logical(1)"
#define K 1
#include "one_type.inc"
#define T logical(4)
#define NAME "logical(4)"
#define K 4
#include "one_type.inc"
#define T logical(8)
#define NAME "logical(8)"
#define K 8
#include "one_type.inc"

#undef IS_LOGICAL
#undef SAME
#undef V
#define IS_TEXT
#define SAME ==
#define V(x) ('ab' // achar(65 + x))
#define T character(3)
#define NAME "character"
#include "one_type.inc"

    deallocate(pes)
    call finish()
contains
#include "support.inc"
end program
