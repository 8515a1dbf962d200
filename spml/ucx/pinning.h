// An RDMA device pins the memory that is registered with it, and that counts against `ulimit -l`.
#pragma once

#include <cstddef>

#include "common/base/bits.h"
#include "common/system/resources.h"

namespace quietus::spml {

// The buffers of one worker's RC and UD interfaces, with UCX's default queue lengths.
inline constexpr size_t pinned_by_worker = 76 * mebibyte;

// Raises the soft limit as far as it goes, and returns it. SIZE_MAX if there is none.
size_t raise_lock_limit();
bool has_lock_limit();
// Whether the limit has room for `bytes` more. A privileged process may pin more all the same.
bool fits_lock_limit(size_t bytes);
// From Linux 5.12 on. Before, the parent of a fork loses a private page to the child while the card goes on using it.
bool fork_copies_pinned_pages();
[[noreturn]] void fail_on_lock_limit(size_t bytes, const char* purpose);

}  // namespace quietus::spml
