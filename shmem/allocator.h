// Places blocks in the symmetric heap. It sees only offsets and keeps its records elsewhere, so a stray put cannot
// corrupt it, and PEs that make the same calls get the same answers.
#pragma once

#include <cstddef>
#include <map>
#include <memory_resource>
#include <optional>
#include <set>

namespace quietus {

class Allocator {
public:
    struct Block {
        size_t size;  // as asked for
        const void* place;
    };
    using Blocks = std::pmr::map<size_t, Block>;

    static constexpr size_t granule = 16;

    explicit Allocator(size_t capacity) : capacity_(capacity) {}

    // The smallest hole that fits, or else the top. `alignment` is a power of two, and `size` is not zero.
    std::optional<size_t> allocate(size_t size, size_t alignment, const void* place);
    // False if the block cannot change where it is.
    bool resize(size_t offset, size_t size, const void* place = nullptr);
    void release(size_t offset);

    // The block that starts at `offset` or is the nearest below it. Null if there is none.
    const Blocks::value_type* at_or_below(size_t offset) const;
    const Blocks& blocks() const { return blocks_; }
    size_t capacity() const { return capacity_; }
    // Nothing above it was ever handed out.
    size_t high_water() const { return high_water_; }

private:
    using Holes = std::pmr::map<size_t, size_t>;
    std::optional<size_t> take_hole(size_t size, size_t alignment, size_t smallest, size_t tries);
    std::optional<size_t> take_top(size_t size, size_t alignment);
    void free_range(size_t offset, size_t size);
    void add_hole(size_t offset, size_t size);
    void remove_hole(Holes::iterator hole);

    size_t capacity_;
    size_t top_ = 0;
    size_t high_water_ = 0;
    std::pmr::unsynchronized_pool_resource nodes_;
    Blocks blocks_{&nodes_};
    Holes holes_{&nodes_};
    std::pmr::set<std::pair<size_t, size_t>> holes_by_size_{&nodes_};
};

}  // namespace quietus
