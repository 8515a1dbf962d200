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

/* The same for any other type: see any_type.h. */
#define QUIETUS_IN_BYTES_shmemx_broadcast_nb(NAME, HANDLE) \
    return NAME(team, QUIETUS_BUFFERS, QUIETUS_BYTES(nelems), PE_root, request);
#define QUIETUS_IN_BYTES_shmemx_fcollect_nb(NAME, HANDLE) \
    return NAME(team, QUIETUS_BUFFERS, QUIETUS_BYTES(nelems), request);
#define QUIETUS_IN_BYTES_shmemx_alltoall_nb QUIETUS_IN_BYTES_shmemx_fcollect_nb
#define QUIETUS_IN_BYTES_shmemx_exchange(NAME, HANDLE)                                                          \
    const int members_ = counts && received ? shmem_team_n_pes(team) : 0;                                       \
    for (int i_ = 0; i_ < members_; i_++) received[i_] = QUIETUS_BYTES(counts[i_]);                             \
    const int result_ =                                                                                         \
        NAME(team, QUIETUS_DEST, QUIETUS_BYTES(capacity), received, source, members_ > 0 ? received : counts);  \
    for (int i_ = 0; i_ < members_; i_++) received[i_] /= QUIETUS_BYTES(1);                                     \
    return result_;

QUIETUS_X_MOVE_FAMILY(QUIETUS_FOR_ANY_TYPE, , mem, Element_)
QUIETUS_X_MOVE_FAMILY(QUIETUS_REFUSE_TRANSFER, , mem, void)
QUIETUS_BITWISE_REDUCE_NB_FAMILY(QUIETUS_REFUSE_REDUCTION, any, void)
QUIETUS_MINMAX_REDUCE_NB_FAMILY(QUIETUS_REFUSE_REDUCTION, any, void)
QUIETUS_ARITH_REDUCE_NB_FAMILY(QUIETUS_REFUSE_REDUCTION, any, void)

}

#endif
