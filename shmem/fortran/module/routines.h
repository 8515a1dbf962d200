// The module's routines that take arrays. Each checks the arrays' sizes, and calls the C routines.
#pragma once

#include <quietus/constants.h>

#include "shmem/fortran/module/array.h"

namespace quietus::fortran::routines {

using Transfer = void(shmem_ctx_t ctx, const Array& dest, const Array& source, Count count, int pe);
using SignallingPut = void(shmem_ctx_t ctx, const Array& dest, const Array& source, Count count, uint64_t* sig_addr,
                           uint64_t signal, int sig_op, int pe);
using StridedTransfer = void(shmem_ctx_t ctx, const Array& dest, const Array& source, int64_t dst, int64_t sst,
                             Count count, int pe);
using BlockTransfer = void(shmem_ctx_t ctx, const Array& dest, const Array& source, int64_t dst, int64_t sst,
                           int64_t bsize, int64_t nblocks, int pe);
Transfer put, get, put_nbi, get_nbi;
SignallingPut put_signal, put_signal_nbi;
StridedTransfer iput, iget;
BlockTransfer ibput, ibget;
void pe_quiet(shmem_ctx_t ctx, const Array* target_pes, int64_t npes);

// Indices count from 1, and 0 is none. `status` may be null.
template <class Wanted>
using Watch = int(const Array& ivars, Count count, const Array* status, int cmp, Wanted wanted);
template <class Wanted>
using WatchSome = int(const Array& ivars, Count count, const Array* indices, const Array* status, int cmp,
                      Wanted wanted);
Watch<int64_t> wait_until_all, wait_until_any, test_all, test_any;
Watch<const Array&> wait_until_all_vector, wait_until_any_vector, test_all_vector, test_any_vector;
WatchSome<int64_t> wait_until_some, test_some;
WatchSome<const Array&> wait_until_some_vector, test_some_vector;

using OnTeam = int(shmem_team_t team, const Array& dest, const Array& source, Count count);
OnTeam collect, fcollect, alltoall;
OnTeam and_reduce, or_reduce, xor_reduce, max_reduce, min_reduce, sum_reduce, prod_reduce, sum_inscan, sum_exscan;
int broadcast(shmem_team_t team, const Array& dest, const Array& source, Count count, int root);
int alltoalls(shmem_team_t team, const Array& dest, const Array& source, int64_t dst, int64_t sst, Count count);

int allocate(Array& array, Array::Type type, size_t element_size, const Array* extents, const Array* lbounds);
void deallocate(Array& array);
void info_get_name(char* name, size_t length);
void region_begin(const char* name, size_t length);
void region_end(const char* name, size_t length);

}  // namespace quietus::fortran::routines
