// The checker passes over the locks and files of whatever runs inside malloc: an allocator in a library of its own, or
// UCX's hooks on brk and mmap. They are none of the program's synchronization, and would hide its races.
#pragma once

#include <cstdint>

namespace quietus::races {

void find_allocators();
bool may_be_inside_malloc(uintptr_t caller);

}  // namespace quietus::races
