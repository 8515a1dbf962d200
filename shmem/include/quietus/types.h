/* The one table of types. Declarations, generics, the library, its Fortran binding and the tests expand it. */
#ifndef QUIETUS_TYPES_H
#define QUIETUS_TYPES_H

#include <stddef.h>
#include <stdint.h>

/* clang-format off */

/* Each list calls X(TYPENAME, TYPE). */
#define QUIETUS_RMA_TYPES(X)              QUIETUS_EVERY_RMA(QUIETUS_APPLY, X)
#define QUIETUS_AMO_TYPES(X)              QUIETUS_EVERY_AMO(QUIETUS_APPLY, X)
#define QUIETUS_EXTENDED_AMO_TYPES(X)     QUIETUS_EVERY_EXTENDED_AMO(QUIETUS_APPLY, X)
#define QUIETUS_FLOATING_AMO_TYPES(X)     QUIETUS_FLOATING_AMO(QUIETUS_APPLY, X)
#define QUIETUS_BITWISE_AMO_TYPES(X)      QUIETUS_EVERY_BITWISE_AMO(QUIETUS_APPLY, X)
#define QUIETUS_OLD_AMO_TYPES(X)          QUIETUS_EVERY_AMO(QUIETUS_APPLY, X)
#define QUIETUS_OLD_EXTENDED_AMO_TYPES(X) QUIETUS_EVERY_EXTENDED_AMO(QUIETUS_APPLY, X)
#define QUIETUS_SYNC_TYPES(X)             QUIETUS_EVERY_SYNC(QUIETUS_APPLY, X)
#define QUIETUS_OLD_WAIT_TYPES(X)         QUIETUS_OLD_INTEGERS(QUIETUS_APPLY, X)
#define QUIETUS_BITWISE_REDUCE_TYPES(X)   QUIETUS_EVERY_BITWISE_REDUCE(QUIETUS_APPLY, X)
#define QUIETUS_MINMAX_REDUCE_TYPES(X)    QUIETUS_EVERY_RMA(QUIETUS_APPLY, X)
#define QUIETUS_ARITH_REDUCE_TYPES(X)     QUIETUS_EVERY_ARITH_REDUCE(QUIETUS_APPLY, X)
#define QUIETUS_BITWISE_TO_ALL_TYPES(X)   QUIETUS_OLD_INTEGERS(QUIETUS_APPLY, X)
#define QUIETUS_MINMAX_TO_ALL_TYPES(X)    QUIETUS_OLD_REALS(QUIETUS_APPLY, X)
#define QUIETUS_ARITH_TO_ALL_TYPES(X)     QUIETUS_OLD_NUMBERS(QUIETUS_APPLY, X)
#define QUIETUS_APPLY(X, TYPENAME, TYPE)  X(TYPENAME, TYPE)

/* Each list calls X(BITS). */
#define QUIETUS_RMA_SIZES(X)        X(8) X(16) X(32) X(64) X(128)
#define QUIETUS_COLLECTIVE_SIZES(X) X(32) X(64)

/*
 * The rows call X(A, TYPENAME, TYPE), where A is the caller's own. A DISTINCT list names no C type twice, as generics
 * require; EVERY adds the typedefs. Public headers paste TYPENAME at once, for a program may have a macro named uint.
 */
#define QUIETUS_DISTINCT_AMO(X, A) \
    X(A, int, int)                 \
    X(A, long, long)               \
    X(A, longlong, long long)      \
    X(A, uint, unsigned int)       \
    X(A, ulong, unsigned long)     \
    X(A, ulonglong, unsigned long long)
#define QUIETUS_WIDE_TYPEDEFS(X, A) \
    X(A, int32, int32_t)            \
    X(A, int64, int64_t)            \
    X(A, uint32, uint32_t)          \
    X(A, uint64, uint64_t)          \
    X(A, size, size_t)              \
    X(A, ptrdiff, ptrdiff_t)
#define QUIETUS_EVERY_AMO(X, A) QUIETUS_DISTINCT_AMO(X, A) QUIETUS_WIDE_TYPEDEFS(X, A)

#define QUIETUS_FLOATING_AMO(X, A) \
    X(A, float, float)             \
    X(A, double, double)
#define QUIETUS_DISTINCT_EXTENDED_AMO(X, A) QUIETUS_DISTINCT_AMO(X, A) QUIETUS_FLOATING_AMO(X, A)
#define QUIETUS_EVERY_EXTENDED_AMO(X, A) QUIETUS_DISTINCT_EXTENDED_AMO(X, A) QUIETUS_WIDE_TYPEDEFS(X, A)

#define QUIETUS_WIDE_BITWISE(X, A)      \
    X(A, uint, unsigned int)            \
    X(A, ulong, unsigned long)          \
    X(A, ulonglong, unsigned long long) \
    X(A, int32, int32_t)                \
    X(A, int64, int64_t)
/* The specification has no int, long and long long here. Open MPI does, and programs call them. */
#define QUIETUS_DISTINCT_BITWISE_AMO(X, A) QUIETUS_WIDE_BITWISE(X, A) X(A, longlong, long long)
#define QUIETUS_EVERY_BITWISE_AMO(X, A) \
    QUIETUS_DISTINCT_BITWISE_AMO(X, A)  \
    X(A, int, int)                      \
    X(A, long, long)                    \
    X(A, uint32, uint32_t)              \
    X(A, uint64, uint64_t)

#define QUIETUS_DISTINCT_SYNC(X, A) \
    QUIETUS_DISTINCT_AMO(X, A)      \
    X(A, short, short)              \
    X(A, ushort, unsigned short)
#define QUIETUS_EVERY_SYNC(X, A) QUIETUS_DISTINCT_SYNC(X, A) QUIETUS_WIDE_TYPEDEFS(X, A)

#define QUIETUS_DISTINCT_RMA(X, A) \
    QUIETUS_DISTINCT_SYNC(X, A)    \
    X(A, char, char)               \
    X(A, schar, signed char)       \
    X(A, uchar, unsigned char)     \
    X(A, float, float)             \
    X(A, double, double)           \
    X(A, longdouble, long double)
#define QUIETUS_EVERY_RMA(X, A) \
    QUIETUS_DISTINCT_RMA(X, A)  \
    QUIETUS_WIDE_TYPEDEFS(X, A) \
    X(A, int8, int8_t)          \
    X(A, int16, int16_t)        \
    X(A, uint8, uint8_t)        \
    X(A, uint16, uint16_t)

#define QUIETUS_DISTINCT_BITWISE_REDUCE(X, A) \
    QUIETUS_WIDE_BITWISE(X, A)                \
    X(A, uchar, unsigned char)                \
    X(A, ushort, unsigned short)              \
    X(A, int8, int8_t)                        \
    X(A, int16, int16_t)
#define QUIETUS_EVERY_BITWISE_REDUCE(X, A) \
    QUIETUS_DISTINCT_BITWISE_REDUCE(X, A)  \
    X(A, uint8, uint8_t)                   \
    X(A, uint16, uint16_t)                 \
    X(A, uint32, uint32_t)                 \
    X(A, uint64, uint64_t)                 \
    X(A, size, size_t)

#define QUIETUS_COMPLEX(X, A)       \
    X(A, complexd, double _Complex) \
    X(A, complexf, float _Complex)
#define QUIETUS_DISTINCT_ARITH_REDUCE(X, A) QUIETUS_DISTINCT_RMA(X, A) QUIETUS_COMPLEX(X, A)
#define QUIETUS_EVERY_ARITH_REDUCE(X, A)    QUIETUS_EVERY_RMA(X, A) QUIETUS_COMPLEX(X, A)

#define QUIETUS_OLD_INTEGERS(X, A) \
    X(A, short, short)             \
    X(A, int, int)                 \
    X(A, long, long)               \
    X(A, longlong, long long)
#define QUIETUS_OLD_REALS(X, A) \
    QUIETUS_OLD_INTEGERS(X, A)  \
    X(A, float, float)          \
    X(A, double, double)        \
    X(A, longdouble, long double)
#define QUIETUS_OLD_NUMBERS(X, A) QUIETUS_OLD_REALS(X, A) QUIETUS_COMPLEX(X, A)

/* Fortran's kinds: X(KIND, TYPENAME, TYPE), with the C type that is stored alike. */
#define QUIETUS_FORTRAN_INTEGER_KINDS(X) X(int4, int, int) X(int8, longlong, long long)
#define QUIETUS_FORTRAN_REAL_KINDS(X) X(real4, float, float) X(real8, double, double)
#define QUIETUS_FORTRAN_COMPLEX_KINDS(X) X(comp4, complexf, float _Complex) X(comp8, complexd, double _Complex)

/* Fortran's transfers: X(NAME, BITS). The suffixes 4 and 8 count bytes there, the others bits. */
#define QUIETUS_FORTRAN_RMA_TYPES(X) X(integer, 32) X(logical, 32) X(real, 32) X(double, 64) X(complex, 64)
#define QUIETUS_FORTRAN_COLLECTIVE_SIZES(X) X(4, 32) X(8, 64) X(32, 32) X(64, 64)
#define QUIETUS_FORTRAN_RMA_SIZES(X) QUIETUS_FORTRAN_COLLECTIVE_SIZES(X) X(128, 128)

/* clang-format on */

#endif
