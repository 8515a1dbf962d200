#include "shmem/heap/heap.h"

#include <algorithm>

#include "common/ending/failure.h"
#include "common/output/message.h"
#include "common/system/soft_limit.h"
#include "shmem/lifecycle/runtime.h"
#include "shmem/observe/source_line.h"

namespace quietus {
namespace {

// Copies are faster, and neighbouring blocks do not slow each other, when a block starts a cache line.
size_t usual_alignment(size_t size) { return size >= cache_line ? cache_line : alignof(std::max_align_t); }

constexpr size_t least_gap = 64;
size_t gap_after(size_t size) { return std::clamp<size_t>(size / 8, least_gap, 4096); }

constexpr size_t most_withheld_blocks = 4096;
constexpr size_t most_withheld_bytes = 64 * mebibyte;

}  // namespace

Heap::Heap(spml::Fabric& fabric, bool is_checked, std::function<void()> on_resize)
    : fabric_(fabric),
      is_checked_(is_checked),
      has_gaps_(fabric.directory().job_has(spml::wants_gaps)),
      base_(fabric.memory().own().segments[spml::heap_segment].base),
      largest_alignment_(spml::Memory::heap_alignment(fabric.directory().heap_size())),
      allocator_(round_up(fabric.directory().heap_size(), Allocator::granule)),
      pages_(fabric, allocator_.capacity(), std::move(on_resize)),
      contents_(base_, fabric.memory().heap_file()) {
    generation_++;
    if (MemoryCheckers::are_present()) checkers_.emplace(base_);
    // The gap before the first block.
    if (has_gaps_ && allocator_.allocate(least_gap, 1, nullptr)) allocator_.withhold(0);
}

void Heap::close() {
    pages_.close();
    if (checkers_) for_each_block([&](const auto& block) { checkers_->abandon_block({block.offset, block.size}); });
}

// Allocations never overlap in time, so only checks can meet one.
std::unique_lock<SpinLock> Heap::lock_records() {
    return is_checked_ ? std::unique_lock(lock_) : std::unique_lock<SpinLock>();
}

bool Heap::contains(const void* pointer) const { return offset_of(pointer) < allocator_.capacity(); }

std::optional<size_t> Heap::find_room(size_t size, size_t alignment, size_t gap) {
    const void* place = place_of_call();
    const std::optional<size_t> offset =
        allocator_.allocate(size, std::max(alignment, usual_alignment(size)), place, gap);
    return offset ? offset : allocator_.allocate(size, alignment, place, gap);
}

// Checking gives way before an allocation fails.
std::optional<size_t> Heap::find_room_with_gap(size_t size, size_t alignment) {
    const auto guard = lock_records();
    for (;; pages_.leave(allocator_.release_oldest_withheld())) {
        if (const std::optional<size_t> offset = find_room(size, alignment, gap_after(size))) return offset;
        if (allocator_.withheld_blocks() == 0) return find_room(size, alignment, 0);
    }
}

void Heap::take(Allocator::Range block, size_t own_size) {
    pages_.take(block, own_size);
    if (checkers_) checkers_->add_block(block, fabric_.memory().own().segments[spml::heap_segment].size);
}

void* Heap::allocate(size_t size, size_t alignment, size_t own_size) {
    std::optional<size_t> offset;
    if (alignment <= largest_alignment_)
        offset = has_gaps_ ? find_room_with_gap(size, alignment) : find_room(size, alignment, 0);
    if (!offset) {
        explain_failure(size, alignment);
        return nullptr;
    }
    take({*offset, size}, own_size);
    return base_ + *offset;
}

void* Heap::allocate_zeroed(size_t size, size_t alignment, size_t own_size) {
    // Memory that was never handed out is zero, but for what a transfer may have spilled past the last block.
    constexpr size_t spill = 4096;
    const size_t used = allocator_.high_water() + spill;
    void* block = allocate(size, alignment, own_size);
    if (block != nullptr && offset_of(block) < used)
        contents_.zero(offset_of(block), std::min(own_size, used - offset_of(block)));
    return block;
}

void* Heap::reallocate(void* block, size_t size) {
    const size_t offset = offset_of(block);
    auto guard = lock_records();
    const size_t old_size = allocator_.at(offset)->size;
    const void* place = place_of_call();
    std::optional<Allocator::Freed> freed = allocator_.resize(offset, size, place, has_gaps_ ? gap_after(size) : 0);
    if (!freed && size <= old_size) freed = allocator_.resize(offset, size, place);
    guard = {};
    if (freed) {
        if (checkers_) checkers_->remove_block({offset, old_size});
        take({offset, size}, size);
        pages_.leave(*freed);
        return block;
    }
    void* moved = allocate(size, 1);
    if (moved == nullptr) return nullptr;
    contents_.copy(offset_of(moved), offset, old_size);
    release(offset, [](const auto& work) { work(); });
    return moved;
}

void Heap::withhold(size_t offset) {
    const auto guard = lock_records();
    if (checkers_) checkers_->remove_block({offset, allocator_.at(offset)->size});
    while (allocator_.withheld_blocks() >= most_withheld_blocks || allocator_.withheld_bytes() > most_withheld_bytes) {
        pages_.leave(allocator_.release_oldest_withheld());
    }
    pages_.leave(allocator_.withhold(offset));
}

void Heap::explain_failure(size_t size, size_t alignment) {
    if (std::exchange(has_failed_, true) || fabric_.own_pe() != 0) return;
    if (alignment > largest_alignment_) {
        return warn(
            "%s: returns NULL: this heap can align blocks to %s, not to %s; a larger SHMEM_SYMMETRIC_SIZE gives up to "
            "1 GiB",
            this_thread.call.name, readable_size(largest_alignment_).c_str(), readable_size(alignment).c_str());
    }
    size_t used = 0;
    for_each_block([&](const Allocator::Block& block) { used += block.size; });
    const bool meets_file_limit = allocator_.capacity() + 2 * mebibyte > hard_limit(RLIMIT_FSIZE);
    warn("%s: returns NULL: no room for %s in a symmetric heap of %s, of which %s are in use; %s its size",
         this_thread.call.name, readable_size(size).c_str(), readable_size(allocator_.capacity()).c_str(),
         readable_size(used).c_str(), meets_file_limit ? "`ulimit -f` limits" : "SHMEM_SYMMETRIC_SIZE sets");
}

const void* Heap::block_around(const void* pointer) {
    const auto guard = lock_records();
    if (allocator_.at(offset_of(pointer)) != nullptr) return pointer;
    const Allocator::Block* found = allocator_.around(offset_of(pointer));
    return found != nullptr ? base_ + found->offset : nullptr;
}

// Such a program keeps one of the two addresses in the word before.
size_t Heap::offset_to_free(const void* pointer) {
    const void* start = block_around(pointer);
    if (start == pointer) return offset_of(pointer);
    const size_t distance = address_of(pointer) - address_of(start);
    if (is_checked_ || start == nullptr || distance < sizeof(void*)) return offset_of_block(pointer);
    const auto* recorded = load_bytes<const void*>(static_cast<const char*>(pointer) - sizeof(void*));
    if (recorded != start && recorded != pointer) return offset_of_block(pointer);
    if (!std::exchange(has_freed_from_inside_, true) && fabric_.own_pe() == 0) {
        warn("%s: %p is %zu bytes into a block, which is freed; pass the pointer that the allocation returned",
             this_thread.call.name, pointer, distance);
    }
    return offset_of(start);
}

size_t Heap::offset_of_block(const void* block) {
    const void* start = block_around(block);
    if (start == block) return offset_of(block);
    if (start != nullptr) {
        fail("%p is %zu bytes into the block at %p; pass the pointer that the allocation returned", block,
             address_of(block) - address_of(start), start);
    }
    if (contains(block))
        fail("%p is not an allocated block: it was freed already, or never allocated; free each block once", block);
    fail(
        "%p is not in the symmetric heap and was never allocated there; pass only what shmem_malloc and its kin "
        "returned",
        block);
}

void Heap::fail_outside_blocks(const void* pointer) {
    const size_t offset = offset_of(pointer);
    auto guard = lock_records();
    const auto [below, above] = allocator_.beside(offset);
    const size_t past = below != nullptr ? offset - below->offset - below->size : SIZE_MAX;
    const size_t before = above != nullptr ? above->offset - offset : SIZE_MAX;
    // Further away, it may as well be in a block that was freed.
    if (has_gaps_ && (past < least_gap || before <= least_gap)) {
        const Allocator::Block block = past < before ? *below : *above;
        guard = {};
        fail(
            "%p is in no allocated block of the symmetric heap: it lies %zu bytes %s the block of %zu bytes, allocated "
            "at %s; check the index",
            pointer, std::min(past, before), past < before ? "past the end of" : "before", block.size,
            source_line(block.place).c_str());
    }
    guard = {};
    fail(
        "%p is in no allocated block of the symmetric heap: its block was freed, or it lies past the end of one; "
        "check the pointer and the index",
        pointer);
}

void Heap::check_access(const void* pointer, size_t bytes) {
    if (!contains(pointer)) return;
    const size_t offset = offset_of(pointer);
    auto guard = lock_records();
    const Allocator::Block* found = allocator_.around(offset);
    const Allocator::Block block = found != nullptr ? *found : Allocator::Block{};
    guard = {};
    if (found == nullptr) fail_outside_blocks(pointer);
    if (const size_t room = block.offset + block.size - offset; bytes > room) {
        fail("%zu bytes at %p overrun the block of %zu bytes, allocated at %s, by %zu bytes; check the count", bytes,
             pointer, block.size, source_line(block.place).c_str(), bytes - room);
    }
}

bool is_in_heap(const void* pointer) { return has_runtime() && runtime().heap.contains(pointer); }

bool is_inside_heap_block(const void* pointer) {
    return is_in_heap(pointer) && runtime().heap.block_around(pointer) != nullptr;
}

bool is_heap_block(const void* pointer) {
    return is_in_heap(pointer) && runtime().heap.block_around(pointer) == pointer;
}

}  // namespace quietus
