// The call stack of the code that a signal has interrupted, for use in its handler.
#pragma once

#include <cstdint>

#include "common/base/function_ref.h"

namespace quietus {

struct StackFrame {
    uintptr_t function;
    // In the innermost frame, which has made no call, it is one byte into the interrupted instruction.
    uintptr_t return_address;
};

// Asks `is_wanted` about each frame, innermost first. Returns whether it said yes to one.
bool find_interrupted_frame(FunctionRef<bool(const StackFrame&)> is_wanted);

}  // namespace quietus
