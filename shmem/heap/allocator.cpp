#include "shmem/heap/allocator.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "common/base/bits.h"

namespace quietus {

Allocator::Allocator(size_t capacity) : capacity_(capacity), by_offset_(64) {
    Extent& everything = records_.emplace_back();
    everything.length = capacity;
    list(&everything);
}

size_t Allocator::class_of(size_t length) {
    const size_t granules = length / granule;
    const size_t shift = std::bit_width(granules >> (class_bits + 1));
    return (shift << class_bits) + (granules >> shift);
}

std::optional<size_t> Allocator::allocate(size_t size, size_t alignment, const void* place, size_t gap) {
    if (size > capacity_) return std::nullopt;
    const size_t length = round_up(size + gap, granule);
    // A tight hole may be short or misaligned, so larger ones come before a search of them all.
    Extent* extent = find_hole(length, alignment, 1);
    if (extent == nullptr) extent = find_hole(length, alignment, SIZE_MAX);
    if (extent == nullptr) return std::nullopt;
    unlist(extent);
    if (const size_t padding = round_up(extent->offset, alignment) - extent->offset; padding != 0) {
        list(std::exchange(extent, split(extent, padding)));
    }
    extent->size = size;
    extent->place = place;
    trim(extent, length);
    remember(extent);
    return extent->offset;
}

std::optional<Allocator::Freed> Allocator::resize(size_t offset, size_t size, const void* place, size_t gap) {
    if (size > capacity_) return std::nullopt;
    const size_t length = round_up(size + gap, granule);
    Extent* block = find_block(offset);
    if (length > block->length) {
        Extent* above = block->above;
        if (above == nullptr || above->size != 0 || length > block->length + above->length) return std::nullopt;
        unlist(above);
        absorb_above(block);
    }
    block->size = size;
    block->place = place;
    return trim(block, length);
}

Allocator::Freed Allocator::release(size_t offset) {
    Extent* block = find_block(offset);
    forget(block);
    return make_hole(block);
}

Allocator::Freed Allocator::withhold(size_t offset) {
    Extent* block = find_block(offset);
    forget(block);
    block->size = withheld_size;
    withheld_.push_back(block);
    withheld_bytes_ += block->length;
    return {{offset, block->length}, {offset, block->length}};
}

Allocator::Freed Allocator::release_oldest_withheld() {
    Extent* oldest = withheld_.front();
    withheld_.pop_front();
    withheld_bytes_ -= oldest->length;
    return make_hole(oldest);
}

Allocator::Extent* Allocator::find_hole(size_t length, size_t alignment, size_t tries_per_class) const {
    for (size_t index = class_of(length); index < classes; index++) {
        const uint64_t later = classes_with_holes_[index / 64] >> index % 64;
        if (later == 0) {
            index |= 63;
            continue;
        }
        index += std::countr_zero(later);
        size_t tries = tries_per_class;
        for (Extent* hole = holes_[index]; hole != nullptr && tries-- > 0; hole = hole->next) {
            if (round_up(hole->offset, alignment) + length <= hole->offset + hole->length) return hole;
        }
    }
    return nullptr;
}

void Allocator::list(Extent* hole) {
    const size_t index = class_of(hole->length);
    hole->previous = nullptr;
    hole->next = std::exchange(holes_[index], hole);
    if (hole->next != nullptr) hole->next->previous = hole;
    classes_with_holes_[index / 64] |= uint64_t{1} << index % 64;
}

void Allocator::unlist(Extent* hole) {
    const size_t index = class_of(hole->length);
    (hole->previous != nullptr ? hole->previous->next : holes_[index]) = hole->next;
    if (hole->next != nullptr) hole->next->previous = hole->previous;
    if (holes_[index] == nullptr) classes_with_holes_[index / 64] &= ~(uint64_t{1} << index % 64);
}

// Leaves `length` bytes to the extent, and returns the rest, which is in no list.
Allocator::Extent* Allocator::split(Extent* extent, size_t length) {
    Extent* rest =
        spare_records_ != nullptr ? std::exchange(spare_records_, spare_records_->next) : &records_.emplace_back();
    *rest = {{extent->offset + length, 0, nullptr}, extent->length - length, extent, extent->above, nullptr, nullptr};
    if (rest->above != nullptr) rest->above->below = rest;
    extent->above = rest;
    extent->length = length;
    return rest;
}

void Allocator::absorb_above(Extent* extent) {
    Extent* absorbed = extent->above;
    extent->length += absorbed->length;
    extent->above = absorbed->above;
    if (extent->above != nullptr) extent->above->below = extent;
    absorbed->next = std::exchange(spare_records_, absorbed);
}

// Gives back what the block does not need.
Allocator::Freed Allocator::trim(Extent* block, size_t length) {
    high_water_ = std::max(high_water_, block->offset + length);
    return length < block->length ? make_hole(split(block, length)) : Freed{};
}

Allocator::Freed Allocator::make_hole(Extent* extent) {
    const Range freed{extent->offset, extent->length};
    extent->size = 0;
    if (extent->above != nullptr && extent->above->size == 0) {
        unlist(extent->above);
        absorb_above(extent);
    }
    if (extent->below != nullptr && extent->below->size == 0) {
        extent = extent->below;
        unlist(extent);
        absorb_above(extent);
    }
    list(extent);
    return {freed, {extent->offset, extent->length}};
}

size_t Allocator::bucket_of(size_t offset) const { return mix(0, offset) & (by_offset_.size() - 1); }

Allocator::Extent* Allocator::find_block(size_t offset) const {
    Extent* block = by_offset_[bucket_of(offset)];
    while (block != nullptr && block->offset != offset) block = block->next;
    return block;
}

void Allocator::remember(Extent* block) {
    const auto chain = [this](Extent* added) {
        added->next = std::exchange(by_offset_[bucket_of(added->offset)], added);
    };
    if (in_order_) in_order_->emplace(block->offset, block);
    if (++blocks_ <= by_offset_.size()) return chain(block);
    by_offset_.assign(2 * by_offset_.size(), nullptr);
    for (Extent& record : records_) {
        if (record.is_block()) chain(&record);
    }
}

void Allocator::forget(Extent* block) {
    Extent** link = &by_offset_[bucket_of(block->offset)];
    while (*link != block) link = &(*link)->next;
    *link = block->next;
    blocks_--;
    if (in_order_) in_order_->erase(block->offset);
}

const Allocator::Block* Allocator::at(size_t offset) const { return find_block(offset); }

const Allocator::Block* Allocator::around(size_t offset) {
    const Block* block = beside(offset).first;
    return block != nullptr && offset - block->offset < block->size ? block : nullptr;
}

std::pair<const Allocator::Block*, const Allocator::Block*> Allocator::beside(size_t offset) {
    if (!in_order_) {
        in_order_.emplace();
        for_each([this](const Block& block) { in_order_->emplace(block.offset, &block); });
    }
    const auto above = in_order_->upper_bound(offset);
    return {above != in_order_->begin() ? std::prev(above)->second : nullptr,
            above != in_order_->end() ? above->second : nullptr};
}

void Allocator::for_each(FunctionRef<void(const Block&)> visit) const {
    for (const Extent* extent = &records_.front(); extent != nullptr; extent = extent->above) {
        if (extent->is_block()) visit(*extent);
    }
}

}  // namespace quietus
