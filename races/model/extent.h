// The bytes that one argument of a routine names.
#pragma once

#include <algorithm>

#include "common/base/bits.h"

namespace quietus::races {

// Arguments that make no sense give an empty extent, and are left for the library to refuse.
struct Extent {
    uintptr_t address = 0;
    size_t block_bytes = 0;
    size_t blocks = 1;
    size_t stride_bytes = 0;
    size_t element_size = 1;

    static Extent of(const volatile void* start, size_t count, size_t element_size) {
        if (element_size == 0 || count > largest / element_size) return {};
        return {address_of(start), count * element_size, 1, 0, element_size};
    }
    static Extent strided(const void* start, ptrdiff_t stride, size_t block, size_t blocks, size_t element_size) {
        const auto step = static_cast<size_t>(stride);
        if (stride < 1 || step < block || blocks == 0 || element_size == 0) return {};
        if (step > largest / element_size / blocks) return {};
        if (step == block) return of(start, block * blocks, element_size);
        return {address_of(start), block * element_size, blocks, step * element_size, element_size};
    }

    bool is_empty() const { return block_bytes == 0; }
    // From the first byte to the last.
    size_t span() const { return (blocks - 1) * stride_bytes + block_bytes; }

    static constexpr size_t largest = size_t{1} << 46;
};

}  // namespace quietus::races
