/* The generic names of the routines in extensions.h, as C++ overloads. overloads.h says how they are made. */
#ifndef QUIETUS_EXTENSION_OVERLOADS_H
#define QUIETUS_EXTENSION_OVERLOADS_H

#include "extension_families.h"
#include "overloads.h"

/* clang-format off */

#define QUIETUS_COMPLEX_REDUCE_NB(NAME, TARGET, REAL)                                                               \
    QUIETUS_COMPLEX_TEMPLATE(REAL)                                                                                  \
    QUIETUS_INLINE int NAME(shmem_team_t team, Complex<REAL>* dest, const Complex<REAL>* source, size_t nreduce,    \
                            shmemx_req_h* request) {                                                                \
        return TARGET(team, reinterpret_cast<REAL _Complex*>(dest), reinterpret_cast<const REAL _Complex*>(source), \
                      nreduce, request);                                                                            \
    }
#define QUIETUS_COMPLEX_REDUCES_NB(N, OP, REAL)                     \
    QUIETUS_COMPLEX_REDUCE_NB(shmemx_##N##OP, shmemx_##N##OP, REAL) \
    QUIETUS_COMPLEX_REDUCE_NB(shmemx##OP, shmemx_##N##OP, REAL)

extern "C++" {

QUIETUS_BEGIN_COMPLEX
QUIETUS_EXTENSION_FAMILIES(QUIETUS_OVERLOAD, QUIETUS_DISTINCT)
QUIETUS_COMPLEX_REDUCES_NB(complexd, _sum_reduce_nb, double)
QUIETUS_COMPLEX_REDUCES_NB(complexd, _prod_reduce_nb, double)
QUIETUS_COMPLEX_REDUCES_NB(complexf, _sum_reduce_nb, float)
QUIETUS_COMPLEX_REDUCES_NB(complexf, _prod_reduce_nb, float)
QUIETUS_END_COMPLEX

}

#endif
