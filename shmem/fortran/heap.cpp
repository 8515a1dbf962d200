// Fortran: SHPALLOC, SHPCLMOVE and SHPDEALLC, which keep a block's address in a Cray pointer.
#include "shmem/heap/heap.h"

#include "shmem/fortran/entry.h"

namespace quietus::fortran {
namespace {

constexpr size_t word_bytes = 4;

// The specification's codes.
enum Status : int {
    moved = 1,
    done = 0,
    bad_length = -1,
    no_memory = -2,
    outside_heap = -3,
    already_free = -4,
    not_block_start = -5,
};

Status check_block(const void* block) {
    if (is_heap_block(block)) return done;
    if (!is_in_heap(block)) return outside_heap;
    return is_inside_heap_block(block) ? not_block_start : already_free;
}

Status allocate(void*& block, int words) {
    if (words <= 0) return bad_length;
    void* const fresh = pshmem_malloc(words * word_bytes);
    if (fresh == nullptr) return no_memory;
    block = fresh;
    return done;
}

Status resize(void*& block, int words) {
    if (words <= 0) return bad_length;
    if (const Status status = check_block(block); status != done) return status;
    void* const resized = pshmem_realloc(block, words * word_bytes);
    if (resized == nullptr) return no_memory;
    if (resized == block) return done;
    block = resized;
    return moved;
}

Status release(void* block) {
    const Status status = check_block(block);
    if (status == done) pshmem_free(block);
    return status;
}

int report(Status status, int abort, const void* block, int words) {
    if (abort == 0) return status;
    switch (status) {
        case bad_length: fail("the length is %d words; it must be greater than 0", words);
        case no_memory: fail("the symmetric heap has no room for %d words; SHMEM_SYMMETRIC_SIZE sets its size", words);
        case outside_heap: fail("%p is outside the symmetric heap; pass the pointer that shpalloc set", block);
        case already_free: fail("the block at %p is already free", block);
        case not_block_start: fail("%p is not the start of a block; pass the pointer that shpalloc set", block);
        default: return status;
    }
}

}  // namespace

FORTRAN_ENTRY(void, shpalloc, (void*& addr, Integer length, int& errcode, Integer abort),
              errcode = report(allocate(addr, length), abort, nullptr, length))
FORTRAN_ENTRY(void, shpclmove, (void*& addr, Integer length, int& status, Integer abort),
              const Status outcome = resize(addr, length);
              status = report(outcome, abort, addr, length))
FORTRAN_ENTRY(void, shpdeallc, (void* const& addr, int& errcode, Integer abort),
              errcode = report(release(addr), abort, addr, 0))

}  // namespace quietus::fortran
