#include "shmem/heap.h"

#include <algorithm>

#include "common/failure.h"
#include "common/message.h"
#include "shmem/observe/source_line.h"
#include "shmem/runtime.h"

namespace quietus {
namespace {

// Copies are faster, and neighbouring blocks do not slow each other, when a block starts a cache line.
size_t usual_alignment(size_t size) { return size >= cache_line ? cache_line : alignof(std::max_align_t); }

}  // namespace

Heap::Heap(spml::Fabric& fabric, bool is_checked)
    : fabric_(fabric),
      is_checked_(is_checked),
      base_(fabric.memory().own().segments[spml::heap_segment].base),
      largest_alignment_(spml::Memory::heap_alignment(fabric.directory().heap_size())),
      allocator_(round_up(fabric.directory().heap_size(), Allocator::granule)) {}

// Allocations never overlap in time, so only checks can meet one.
std::unique_lock<SpinLock> Heap::lock_records() {
    return is_checked_ ? std::unique_lock(lock_) : std::unique_lock<SpinLock>();
}

size_t Heap::offset_of(const void* pointer) const { return address_of(pointer) - address_of(base_); }

bool Heap::contains(const void* pointer) const { return offset_of(pointer) < allocator_.capacity(); }

void* Heap::allocate(size_t size, size_t alignment) {
    std::optional<size_t> offset;
    if (alignment <= largest_alignment_) {
        const auto guard = lock_records();
        offset = allocator_.allocate(size, std::max(alignment, usual_alignment(size)), this_thread.call.caller);
        if (!offset) offset = allocator_.allocate(size, alignment, this_thread.call.caller);
    }
    if (!offset) {
        explain_failure(size, alignment);
        return nullptr;
    }
    fabric_.memory().note_heap_use(*offset + size);
    fabric_.register_heap(*offset, size);
    return base_ + *offset;
}

void* Heap::allocate_zeroed(size_t size) {
    // Memory that was never handed out is zero, but for what a transfer may have spilled past the last block.
    constexpr size_t spill = 4096;
    const size_t used = allocator_.high_water() + spill;
    void* block = allocate(size, 1);
    if (block != nullptr && offset_of(block) < used) std::memset(block, 0, std::min(size, used - offset_of(block)));
    return block;
}

void* Heap::reallocate(void* block, size_t size) {
    auto guard = lock_records();
    const size_t old_size = allocator_.at(offset_of(block))->size;
    if (allocator_.resize(offset_of(block), size, this_thread.call.caller)) {
        fabric_.memory().note_heap_use(offset_of(block) + size);
        fabric_.register_heap(offset_of(block), size);
        return block;
    }
    guard = {};
    void* moved = allocate(size, 1);
    if (moved == nullptr) return nullptr;
    std::memcpy(moved, block, old_size);
    release(block);
    return moved;
}

void Heap::release(void* block) {
    const auto guard = lock_records();
    allocator_.release(offset_of(block));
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
    warn(
        "%s: returns NULL: no room for %s in a symmetric heap of %s, of which %s are in use; SHMEM_SYMMETRIC_SIZE sets "
        "its size",
        this_thread.call.name, readable_size(size).c_str(), readable_size(allocator_.capacity()).c_str(),
        readable_size(used).c_str());
}

const void* Heap::block_around(const void* pointer) {
    const auto guard = lock_records();
    if (allocator_.at(offset_of(pointer)) != nullptr) return pointer;
    const Allocator::Block* found = allocator_.around(offset_of(pointer));
    return found != nullptr ? base_ + found->offset : nullptr;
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

void Heap::check_access(const void* pointer, size_t bytes) {
    if (!contains(pointer)) return;
    const size_t offset = offset_of(pointer);
    auto guard = lock_records();
    const Allocator::Block* found = allocator_.around(offset);
    const Allocator::Block block = found != nullptr ? *found : Allocator::Block{};
    guard = {};
    if (found == nullptr) {
        fail(
            "%p is in no allocated block of the symmetric heap: its block was freed, or it lies past the end of one; "
            "check the pointer and the index",
            pointer);
    }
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
