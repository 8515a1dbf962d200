// The symmetric heap as one PE keeps it. The calls that make it collective are in api/memory.cpp.
#pragma once

#include <mutex>

#include "common/spin_lock.h"
#include "shmem/allocator.h"

namespace quietus {

namespace spml {
class Fabric;
}

class Heap {
public:
    Heap(spml::Fabric& fabric, bool is_checked);

    // Null when there is no room; the first time, PE 0 says why.
    void* allocate(size_t size, size_t alignment);
    void* allocate_zeroed(size_t size);
    void* reallocate(void* block, size_t size);
    void release(void* block);

    // These two end the job if the pointer is no block, or if the bytes are not all inside one.
    size_t offset_of_block(const void* block);
    [[gnu::cold]] void check_access(const void* pointer, size_t bytes);

    bool contains(const void* pointer) const;
    // The start of the block that holds this byte, or null.
    const void* block_around(const void* pointer);
    void for_each_block(FunctionRef<void(const Allocator::Block&)> visit) const { allocator_.for_each(visit); }

private:
    std::unique_lock<SpinLock> lock_records();
    size_t offset_of(const void* pointer) const;
    void explain_failure(size_t size, size_t alignment);

    spml::Fabric& fabric_;
    bool is_checked_;
    char* base_;
    size_t largest_alignment_;
    SpinLock lock_;
    Allocator allocator_;
    bool has_failed_ = false;
};

// For bindings that report errors by codes of their own. All false before init.
bool is_in_heap(const void* pointer);
bool is_inside_heap_block(const void* pointer);
bool is_heap_block(const void* pointer);

}  // namespace quietus
