// Symmetric addresses as they travel: a segment and an offset, which mean the same on every PE.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "common/base/bits.h"

namespace quietus::spml {

inline constexpr unsigned max_segments = 8;
inline constexpr unsigned heap_segment = 0;
inline constexpr unsigned offset_bits = 43;
inline constexpr unsigned address_bits = offset_bits + 3;
inline constexpr size_t largest_segment = size_t{1} << offset_bits;

struct Address {
    uint64_t bits = 0;

    static Address of(unsigned segment, size_t offset) { return {uint64_t{segment} << offset_bits | offset}; }
    unsigned segment() const { return (bits >> offset_bits) % max_segments; }
    size_t offset() const { return bits % largest_segment; }
    Address operator+(size_t bytes) const { return {bits + bytes}; }
};

struct HeapRange {
    size_t offset;
    size_t size;

    size_t end() const { return offset + size; }
};

struct Span {
    char* base = nullptr;
    size_t size = 0;

    bool holds(size_t offset, size_t bytes) const { return offset < size && bytes <= size - offset; }
    bool contains(const void* pointer, size_t bytes) const {
        return holds(address_of(pointer) - address_of(base), bytes);
    }
};

// Where one PE's segments lie in this process. A segment that is not mapped here is empty.
struct AddressSpace {
    std::array<Span, max_segments> segments{};

    // Null unless all the bytes are inside one segment.
    char* resolve(Address address, size_t bytes) const {
        const Span& span = segments[address.segment()];
        return span.holds(address.offset(), bytes) ? span.base + address.offset() : nullptr;
    }

    std::optional<Address> find(const void* pointer, size_t bytes) const {
        for (unsigned segment = 0; segment < max_segments; segment++) {
            const Span& span = segments[segment];
            if (span.contains(pointer, bytes)) return Address::of(segment, address_of(pointer) - address_of(span.base));
        }
        return std::nullopt;
    }
};

}  // namespace quietus::spml
