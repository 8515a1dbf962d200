// Memory that the PEs of a machine share for the library's own use. It lives in the memory that it manages, so
// blocks are named by their offsets from it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "common/spin_lock.h"

namespace quietus::spml {

class Arena {
public:
    // Manages the zeroed bytes from offset `start` up to offset `end`.
    Arena(size_t start, size_t end) : top_(start), end_(end) {}

    // Null when there is no room. The block is aligned to a pair of cache lines.
    char* allocate(size_t bytes);
    void release(char* block);

    // The block known by `key`. The first PE to ask creates it, zeroed, and the last to detach releases it.
    char* attach(uint64_t key, size_t bytes);
    void detach(char* block);

    size_t offset_of(const char* block) const { return block - reinterpret_cast<const char*>(this); }
    char* at(size_t offset) { return reinterpret_cast<char*>(this) + offset; }

private:
    struct Header;
    Header* take(size_t bytes);
    void give_back(Header* header);
    Header* header_at(size_t offset);
    static Header* header_of(char* block);

    SpinLock lock_;
    size_t top_;
    size_t end_;
    std::array<size_t, 64> free_by_order_{};
    std::array<size_t, 1024> by_key_{};
};

}  // namespace quietus::spml
