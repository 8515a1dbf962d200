#include "shmem/allocator.h"

#include <algorithm>
#include <cstdint>

#include "common/bits.h"

namespace quietus {

std::optional<size_t> Allocator::allocate(size_t size, size_t alignment, const void* place) {
    if (size > capacity_) return std::nullopt;
    const size_t room = round_up(size, granule);
    alignment = std::max(alignment, granule);
    // A tight hole may be misaligned, so only a few are tried before one that fits wherever it lies.
    constexpr size_t tight_tries = 4;
    std::optional<size_t> offset;
    if (!holes_.empty()) offset = take_hole(room, alignment, room, tight_tries);
    if (!offset && !holes_.empty()) offset = take_hole(room, alignment, room + alignment - granule, 1);
    if (!offset) offset = take_top(room, alignment);
    if (!offset) offset = take_hole(room, alignment, room, SIZE_MAX);
    if (offset) blocks_.emplace_hint(blocks_.end(), *offset, Block{size, place});
    return offset;
}

std::optional<size_t> Allocator::take_hole(size_t size, size_t alignment, size_t smallest, size_t tries) {
    for (auto hole = holes_by_size_.lower_bound({smallest, 0}); hole != holes_by_size_.end() && tries-- > 0; ++hole) {
        const auto [length, start] = *hole;
        const size_t offset = round_up(start, alignment);
        if (offset + size > start + length) continue;
        holes_by_size_.erase(hole);
        holes_.erase(start);
        add_hole(start, offset - start);
        add_hole(offset + size, start + length - offset - size);
        return offset;
    }
    return std::nullopt;
}

std::optional<size_t> Allocator::take_top(size_t size, size_t alignment) {
    const size_t offset = round_up(top_, alignment);
    if (offset > capacity_ || size > capacity_ - offset) return std::nullopt;
    add_hole(top_, offset - top_);
    top_ = offset + size;
    high_water_ = std::max(high_water_, top_);
    return offset;
}

bool Allocator::resize(size_t offset, size_t size, const void* place) {
    if (size > capacity_) return false;
    Block& block = blocks_.find(offset)->second;
    const size_t end = offset + round_up(block.size, granule);
    const size_t new_end = offset + round_up(size, granule);
    if (new_end < end) {
        free_range(new_end, end - new_end);
    } else if (end == top_) {
        if (!take_top(new_end - end, granule)) return false;
    } else if (new_end > end) {
        const auto next = holes_.find(end);
        if (next == holes_.end() || end + next->second < new_end) return false;
        const size_t hole_end = end + next->second;
        remove_hole(next);
        add_hole(new_end, hole_end - new_end);
    }
    block = {size, place};
    return true;
}

void Allocator::release(size_t offset) {
    const auto block = blocks_.find(offset);
    free_range(offset, round_up(block->second.size, granule));
    blocks_.erase(block);
}

void Allocator::free_range(size_t offset, size_t size) {
    auto next = holes_.lower_bound(offset);
    if (next != holes_.begin()) {
        if (const auto previous = std::prev(next); previous->first + previous->second == offset) {
            offset = previous->first;
            size += previous->second;
            remove_hole(previous);
        }
    }
    if (next != holes_.end() && next->first == offset + size) {
        size += next->second;
        remove_hole(next);
    }
    if (offset + size == top_) {
        top_ = offset;
    } else {
        add_hole(offset, size);
    }
}

void Allocator::add_hole(size_t offset, size_t size) {
    if (size == 0) return;
    holes_.emplace(offset, size);
    holes_by_size_.emplace(size, offset);
}

void Allocator::remove_hole(Holes::iterator hole) {
    holes_by_size_.erase({hole->second, hole->first});
    holes_.erase(hole);
}

const Allocator::Blocks::value_type* Allocator::at_or_below(size_t offset) const {
    const auto above = blocks_.upper_bound(offset);
    return above == blocks_.begin() ? nullptr : &*std::prev(above);
}

}  // namespace quietus
