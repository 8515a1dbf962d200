// Copies into and out of memory that other PEs may be watching.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "common/base/bits.h"

namespace quietus::spml {

template <class Word>
void copy_ends(char* to, const char* from, size_t bytes) {
    const auto first = load_bytes<Word>(from);
    const auto last = load_bytes<Word>(from + bytes - sizeof(Word));
    store_bytes(to, first);
    store_bytes(to + bytes - sizeof(Word), last);
}

// A word is stored once and whole: a waiter that has seen it may already have reset it.
[[gnu::always_inline]] inline void copy(void* dest, const void* source, size_t bytes) {
    auto* to = static_cast<char*>(dest);
    const auto* from = static_cast<const char*>(source);
    if (bytes == 8) [[likely]] {
        store_bytes(to, load_bytes<uint64_t>(from));
    } else if (bytes > 8) {
        std::memmove(to, from, bytes);
    } else if (bytes == 4) {
        store_bytes(to, load_bytes<uint32_t>(from));
    } else if (bytes > 4) {
        copy_ends<uint32_t>(to, from, bytes);
    } else if (bytes == 2) {
        store_bytes(to, load_bytes<uint16_t>(from));
    } else if (bytes == 3) {
        copy_ends<uint16_t>(to, from, bytes);
    } else if (bytes == 1) {
        *to = *from;
    }
}

// For buffers that do not overlap. If the `whole` of what is being written on this machine would flush the cache
// anyway, the stores go past it, which spares reading each line first.
void copy_part(void* dest, const void* source, size_t bytes, size_t whole);

// `count` blocks of `block` bytes. Strides are in bytes.
struct Strided {
    size_t block;
    size_t count;
    size_t dest_stride;
    size_t source_stride;
};

void copy_strided(void* dest, const void* source, const Strided& shape);

// From the first byte of the first block to the last byte of the last. SIZE_MAX when that overflows.
inline size_t extent(size_t block, size_t count, size_t stride) {
    size_t bytes = 0;
    if (count == 0) return 0;
    if (__builtin_mul_overflow(count - 1, stride, &bytes) || __builtin_add_overflow(bytes, block, &bytes)) {
        return SIZE_MAX;
    }
    return bytes;
}

}  // namespace quietus::spml
