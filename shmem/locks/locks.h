// Distributed locks. Waiters acquire in the order of their arrival, and none polls over the network.
#pragma once

#include "common/threads/current_call.h"

namespace quietus {

// `Word` is long, or int for Fortran's locks, which serve up to 32,767 PEs.
template <class Word>
void set_lock(Word* lock, Site site = {});
// 0 if the lock was acquired.
template <class Word>
int test_lock(Word* lock, Site site = {});
template <class Word>
void clear_lock(Word* lock, Site site = {});

}  // namespace quietus
