// The program's own loads and stores, beyond the fast path.
#pragma once

#include <cstddef>
#include <cstdint>

namespace quietus::races {

// `what` names the access in reports.
void check_range(const volatile void* start, size_t bytes, bool writes, const char* what, uintptr_t caller);

}  // namespace quietus::races
