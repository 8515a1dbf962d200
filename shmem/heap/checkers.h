// Tells AddressSanitizer and valgrind, if the program runs with either, which bytes of the heap are in a block.
#pragma once

#include <cstddef>

#include "shmem/heap/allocator.h"

namespace quietus {

class MemoryCheckers {
public:
    static bool are_present();

    explicit MemoryCheckers(char* base) : base_(base) {}
    ~MemoryCheckers();
    MemoryCheckers(const MemoryCheckers&) = delete;
    MemoryCheckers& operator=(const MemoryCheckers&) = delete;

    // `accessible` is how much of the heap is mapped.
    void add_block(Allocator::Range block, size_t accessible);
    void remove_block(Allocator::Range block);
    // The block is no leak, and stays accessible.
    void abandon_block(Allocator::Range block);

private:
    void forbid(size_t first, size_t end);

    char* base_;
    // Free bytes are forbidden only this far, as marking them takes memory.
    size_t marked_ = 0;
};

}  // namespace quietus
