// The symmetric heap as one PE keeps it. The calls that make it collective are in api/memory.cpp.
#pragma once

#include <atomic>
#include <mutex>

#include "common/threads/spin_lock.h"
#include "shmem/heap/allocator.h"
#include "shmem/heap/checkers.h"
#include "shmem/heap/pages.h"
#include "shmem/heap/sparse.h"

namespace quietus {

class Heap {
public:
    // `on_resize` is called when the direct path's limits have changed.
    Heap(spml::Fabric& fabric, bool is_checked, std::function<void()> on_resize);
    // At teardown, when the progress thread has stopped. The blocks stay accessible.
    void close();
    // How many heaps this process has had: one for each start of the library.
    static size_t generation() { return generation_; }

    // Null when there is no room; the first time, PE 0 says why.
    void* allocate(size_t size, size_t alignment) { return allocate(size, alignment, size); }
    // Whether other PEs may use a block before this one has allocated it.
    bool can_allocate_late() const { return !has_gaps_ && pages_.can_take_late(); }
    // This PE will use only the first `own_size` bytes.
    void* allocate_zeroed(size_t size, size_t alignment, size_t own_size);
    void* reallocate(void* block, size_t size);

    // `meet` is given the part of the work that may be done while other PEs still use the block.
    template <class Meet>
    void release(size_t offset, const Meet& meet) {
        if (has_gaps_) return meet([] {}), withhold(offset);
        Allocator::Freed freed{};
        meet([&] { freed = allocator_.release(offset); });
        pages_.leave(freed);
    }

    // As offset_of_block, but other libraries also let a program free a pointer that it has aligned by hand.
    size_t offset_to_free(const void* pointer);
    // These two end the job if the pointer is no block, or if the bytes are not all inside one.
    size_t offset_of_block(const void* block);
    [[gnu::cold]] void check_access(const void* pointer, size_t bytes);

    bool contains(const void* pointer) const;
    // The start of the block that holds this byte, or null.
    const void* block_around(const void* pointer);
    void for_each_block(FunctionRef<void(const Allocator::Block&)> visit) const { allocator_.for_each(visit); }

private:
    std::unique_lock<SpinLock> lock_records();
    size_t offset_of(const void* pointer) const { return address_of(pointer) - address_of(base_); }
    std::optional<size_t> find_room(size_t size, size_t alignment, size_t gap);
    std::optional<size_t> find_room_with_gap(size_t size, size_t alignment);
    void* allocate(size_t size, size_t alignment, size_t own_size);
    void take(Allocator::Range block, size_t own_size);
    void withhold(size_t offset);
    [[noreturn]] void fail_outside_blocks(const void* pointer);
    void explain_failure(size_t size, size_t alignment);

    static inline constinit std::atomic<size_t> generation_{0};

    spml::Fabric& fabric_;
    bool is_checked_;
    // Some PE checks its accesses, so blocks lie apart, and freed ones are not used again at once.
    bool has_gaps_;
    char* base_;
    size_t largest_alignment_;
    SpinLock lock_;
    Allocator allocator_;
    HeapPages pages_;
    SparseMemory contents_;
    std::optional<MemoryCheckers> checkers_;
    bool has_failed_ = false;
    bool has_freed_from_inside_ = false;
};

// For bindings that report errors by codes of their own. All false before init.
bool is_in_heap(const void* pointer);
bool is_inside_heap_block(const void* pointer);
bool is_heap_block(const void* pointer);

}  // namespace quietus
