// Zeroing and copying in the heap's file without bringing in the pages that nobody has touched.
#pragma once

#include <cstddef>

#include "common/base/function_ref.h"

namespace quietus {

// A memory file that is mapped whole at `base`. Everything is given as offsets.
class SparseMemory {
public:
    SparseMemory(char* base, int file) : base_(base), file_(file) {}

    void zero(size_t offset, size_t bytes) const;
    // The two ranges do not overlap.
    void copy(size_t to, size_t from, size_t bytes) const;

private:
    void zero_touched(size_t offset, size_t bytes) const;
    // In ascending order, and together at least all the bytes that are not zero.
    void for_each_touched_run(size_t offset, size_t bytes, FunctionRef<void(size_t offset, size_t bytes)> visit) const;

    char* base_;
    int file_;
};

}  // namespace quietus
