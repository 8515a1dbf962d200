// Places blocks in the symmetric heap. It sees only offsets and keeps its records elsewhere, so a stray put cannot
// corrupt it, and PEs that make the same calls get the same answers.
//
// As in TLSF, holes are listed by size class and every record knows its neighbours, so that a call touches a handful of
// records however many there are.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "common/base/function_ref.h"
#include "common/system/cpu.h"
#include "spml/memory.h"

namespace quietus {

class Allocator {
public:
    struct Block {
        size_t offset;
        size_t size;  // as asked for; zero in the record of a hole
        const void* place;
    };

    using Range = spml::HeapRange;
    // What a block has let go of, and the free range that this is now part of.
    struct Freed {
        Range block;
        Range hole;
    };

    static constexpr size_t granule = 16;

    explicit Allocator(size_t capacity);
    Allocator(const Allocator&) = delete;
    Allocator& operator=(const Allocator&) = delete;

    // About the smallest hole that fits. `alignment` is a power of two, and `size` is not zero. The `gap` bytes after
    // the block belong to no other.
    std::optional<size_t> allocate(size_t size, size_t alignment, const void* place, size_t gap = 0);
    // Empty if the block cannot change where it is.
    std::optional<Freed> resize(size_t offset, size_t size, const void* place, size_t gap = 0);
    Freed release(size_t offset);

    // Ends a block, but keeps its place from new ones until its turn to be released has come.
    Freed withhold(size_t offset);
    Freed release_oldest_withheld();
    size_t withheld_blocks() const { return withheld_.size(); }
    size_t withheld_bytes() const { return withheld_bytes_; }

    // Null if no block starts there.
    const Block* at(size_t offset) const;
    // The block that holds this byte, or null. The first call builds an ordered index, which slows all later ones.
    const Block* around(size_t offset);
    // The last block that starts at or before this byte, and the first after it. Either may be null.
    std::pair<const Block*, const Block*> beside(size_t offset);
    void for_each(FunctionRef<void(const Block&)> visit) const;

    size_t capacity() const { return capacity_; }
    // Nothing above it was ever handed out.
    size_t high_water() const { return high_water_; }

private:
    static constexpr size_t withheld_size = SIZE_MAX;

    // A block or a hole. No two holes are neighbours.
    struct alignas(cache_line) Extent : Block {
        size_t length;
        Extent* below;
        Extent* above;
        // A hole's place in the list of its class. A block uses `next` for its chain in `by_offset_`.
        Extent* previous;
        Extent* next;

        bool is_block() const { return size != 0 && size != withheld_size; }
    };

    // Each power of two is cut into this many classes.
    static constexpr unsigned class_bits = 6;
    static constexpr size_t classes = 64 << class_bits;
    static size_t class_of(size_t length);

    Extent* find_hole(size_t length, size_t alignment, size_t tries_per_class) const;
    void list(Extent* hole);
    void unlist(Extent* hole);
    Extent* split(Extent* extent, size_t length);
    void absorb_above(Extent* extent);
    Freed trim(Extent* block, size_t length);
    Freed make_hole(Extent* extent);

    size_t bucket_of(size_t offset) const;
    Extent* find_block(size_t offset) const;
    void remember(Extent* block);
    void forget(Extent* block);

    size_t capacity_;
    size_t high_water_ = 0;
    std::deque<Extent> records_;  // the first is the lowest extent
    Extent* spare_records_ = nullptr;
    std::array<Extent*, classes> holes_{};
    std::array<uint64_t, classes / 64> classes_with_holes_{};
    std::vector<Extent*> by_offset_;
    size_t blocks_ = 0;
    std::deque<Extent*> withheld_;
    size_t withheld_bytes_ = 0;
    std::optional<std::map<size_t, const Block*>> in_order_;
};

}  // namespace quietus
