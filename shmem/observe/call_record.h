// What the trace and the profile learn about one call.
#pragma once

#include <cstddef>

namespace quietus {

struct CallRecord {
    const char* name = nullptr;     // a string literal
    int target = -1;                // in world numbering, or -1 for a call without one
    size_t bytes = 0;               // moved by this PE
    const void* address = nullptr;  // the symmetric object, if there is one
    const void* caller = nullptr;   // the return address
    bool is_query = false;
};

}  // namespace quietus
