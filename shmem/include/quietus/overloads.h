/* The generic names as C++ overloads, and the complex reductions for std::complex. */
#ifndef QUIETUS_OVERLOADS_H
#define QUIETUS_OVERLOADS_H

#include "any_type.h"
#include "compiler.h"
#include "constants.h"
#include "families.h"

/* clang-format off */

/*
 * An overload is a second name for the typed routine's symbol, so a profiler or a message sees the program's own call.
 * Its pointer is to volatile, which ranks it below the C function shmem_wait_until and below any overload that an
 * older program wrote for itself.
 */
#define QUIETUS_OVERLOAD(RESULT, GENERIC, NAME, HANDLE, ...) \
    QUIETUS_API RESULT GENERIC(HANDLE() volatile __VA_ARGS__) __asm__(#NAME);

/* std::complex is recognized by its shape, which spares every other program the cost of <complex>. */
#define QUIETUS_COMPLEX_TEMPLATE(REAL)                                                        \
    template <template <typename> class Complex, typename = decltype(Complex<REAL>().imag()), \
              typename = typename quietus_only_if<sizeof(Complex<REAL>) == 2 * sizeof(REAL)>::type>
#define QUIETUS_COMPLEX_REDUCE(NAME, TARGET, REAL)                                                                  \
    QUIETUS_COMPLEX_TEMPLATE(REAL)                                                                                  \
    QUIETUS_INLINE int NAME(shmem_team_t team, Complex<REAL>* dest, const Complex<REAL>* source, size_t nreduce) {  \
        return TARGET(team, reinterpret_cast<REAL _Complex*>(dest), reinterpret_cast<const REAL _Complex*>(source), \
                      nreduce);                                                                                     \
    }
#define QUIETUS_COMPLEX_TO_ALL(NAME, REAL)                                                                      \
    QUIETUS_COMPLEX_TEMPLATE(REAL)                                                                              \
    QUIETUS_INLINE void NAME(Complex<REAL>* dest, const Complex<REAL>* source, int nreduce, QUIETUS_ACTIVE_SET, \
                     Complex<REAL>* pWrk, long* pSync) {                                                        \
        NAME(reinterpret_cast<REAL _Complex*>(dest), reinterpret_cast<const REAL _Complex*>(source), nreduce,   \
             PE_start, logPE_stride, PE_size, reinterpret_cast<REAL _Complex*>(pWrk), pSync);                   \
    }
#define QUIETUS_COMPLEX_REDUCES(N, OP, REAL)                   \
    QUIETUS_COMPLEX_REDUCE(shmem_##N##OP, shmem_##N##OP, REAL) \
    QUIETUS_COMPLEX_REDUCE(shmem##OP, shmem_##N##OP, REAL)
#define QUIETUS_COMPLEX_OVERLOADS(N, REAL)               \
    QUIETUS_COMPLEX_REDUCES(N, _sum_reduce, REAL)        \
    QUIETUS_COMPLEX_REDUCES(N, _prod_reduce, REAL)       \
    QUIETUS_COMPLEX_REDUCES(N, _sum_inscan, REAL)        \
    QUIETUS_COMPLEX_REDUCES(N, _sum_exscan, REAL)        \
    QUIETUS_COMPLEX_TO_ALL(shmem_##N##_sum_to_all, REAL) \
    QUIETUS_COMPLEX_TO_ALL(shmem_##N##_prod_to_all, REAL)

/* The program may have included shmem.h inside extern "C". */
extern "C++" {

template <bool> struct quietus_only_if {};
template <> struct quietus_only_if<true> { typedef void type; };

QUIETUS_API int shmem_sync(shmem_team_t team) __asm__("shmem_team_sync");
QUIETUS_OVERLOAD(void, shmem_signal_add, shmem_ctx_signal_add, QUIETUS_CTX_HANDLE,
                 uint64_t* sig_addr, uint64_t signal, int pe)
QUIETUS_OVERLOAD(void, shmem_signal_set, shmem_ctx_signal_set, QUIETUS_CTX_HANDLE,
                 uint64_t* sig_addr, uint64_t signal, int pe)

QUIETUS_BEGIN_COMPLEX
QUIETUS_GENERIC_FAMILIES(QUIETUS_OVERLOAD, QUIETUS_DISTINCT)
QUIETUS_COMPLEX_OVERLOADS(complexd, double)
QUIETUS_COMPLEX_OVERLOADS(complexf, float)
QUIETUS_END_COMPLEX

}

#endif
