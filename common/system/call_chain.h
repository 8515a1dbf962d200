// The calls through which a thread has come to where it is. Nothing here takes a lock, and only remember_place
// allocates.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "common/base/function_ref.h"

namespace quietus {

// Return addresses, innermost first, and 0 after the last. The middle of a recursion is left out.
using CallChain = std::array<uintptr_t, 24>;

// This thread's chain from the frame that `caller` returns to. It is `caller` alone if no frame on the stack does.
CallChain chain_from(uintptr_t caller);

// A *place* is one word that says where a call was made. It is either the return address, or what this function makes
// of that, during the call, to keep the callers too.
const void* remember_place(const void* caller);
CallChain chain_at(const void* place);

// Gives a number to each chain of one thread. Unwinding a stack takes microseconds. So this notes where on the stack
// it has found each return address, and the next time compares only those words.
class ChainNumbers {
public:
    // `number` is asked about a chain that is new, or was forgotten. Each `kind` of call has its own numbers.
    uint32_t find(uintptr_t caller, uint64_t kind, FunctionRef<uint32_t(const CallChain&)> number);
    void clear();

private:
    // What is known after some frames have been compared.
    struct Step {
        uint64_t key;
        uint32_t value;  // the chain's number, or how far up the stack the next return address lies
        bool is_last;
    };

    Step& step_for(uint64_t key);
    uint32_t learn(uint64_t key, uintptr_t frame, uintptr_t caller, FunctionRef<uint32_t(const CallChain&)> number);

    std::array<Step, 8192> steps_{};
    size_t used_ = 0;
};

}  // namespace quietus
