// From addresses in this process to places in symmetric memory, which mean the same on every PE.
#pragma once

#include <atomic>
#include <optional>
#include <span>
#include <vector>

#include "common/base/bits.h"
#include "common/threads/spin_lock.h"
#include "races/model/clock.h"

namespace quietus::races {

// Offsets count through the global variables and then the heap.
struct Place {
    int pe;
    uint64_t offset;
};

class Layout {
public:
    struct Block {
        uint64_t offset;
        size_t bytes;
        SiteId site;
    };

    Layout(int own_pe, int pes);
    size_t symmetric_bytes() const { return heap_offset_ + segments_[0].size(); }
    // Points the fast path at this PE's `cells`, of which there are enough for `room` bytes.
    void watch(void* cells, size_t room);
    static void stop_watching();
    bool has_neighbours() const { return window_count_ != 0; }

    // Each is empty unless all the bytes are symmetric.
    std::optional<uint64_t> offset_of(uintptr_t address, size_t bytes) const;
    std::optional<Place> place_of(uintptr_t address, size_t bytes) const;
    const char* pointer_to(uint64_t offset) const;
    // Beyond this no cell has been used.
    uint64_t end_of_use() const;

    void add_neighbour(int pe, const void* own, const void* theirs);
    void add_block(const void* block, size_t bytes, SiteId site);
    void remove_block(const Block& block);
    std::optional<Block> block_of(const void* pointer) {
        return block_at(offset_of(address_of(pointer), 1).value_or(0));
    }
    std::optional<Block> block_at(uint64_t offset);

private:
    struct Window {
        uintptr_t start;
        size_t size;
        Place place;
    };

    int own_pe_;
    std::vector<std::span<char>> segments_;
    uintptr_t globals_start_ = UINTPTR_MAX;
    size_t globals_size_ = 0;
    uint64_t heap_offset_ = 0;
    size_t heap_room_ = 0;
    Vector<Window> windows_;  // never moves, so that readers need no lock
    std::atomic<size_t> window_count_{0};
    SpinLock lock_;
    Map<uint64_t, Block> blocks_;
};

}  // namespace quietus::races
