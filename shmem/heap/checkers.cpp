#include "shmem/heap/checkers.h"

#include <algorithm>

#include "common/base/bits.h"
#include "common/system/resources.h"

#if __has_include(<valgrind/memcheck.h>)
#include <valgrind/memcheck.h>
#else
#define VALGRIND_MALLOCLIKE_BLOCK(start, bytes, gap, is_defined) (void)(start)
#define VALGRIND_FREELIKE_BLOCK(start, gap) (void)(start)
#define VALGRIND_MAKE_MEM_NOACCESS(start, bytes) (start)
#define VALGRIND_MAKE_MEM_DEFINED(start, bytes) (start)
#endif

// Null unless the program was built with AddressSanitizer.
[[gnu::weak, gnu::visibility("default")]] void asan_poison(const void*, size_t) asm("__asan_poison_memory_region");
[[gnu::weak, gnu::visibility("default")]] void asan_unpoison(const void*, size_t) asm("__asan_unpoison_memory_region");

namespace quietus {

bool MemoryCheckers::are_present() { return asan_poison != nullptr || runs_under_valgrind(); }

// Another mapping may come to lie here.
MemoryCheckers::~MemoryCheckers() {
    if (asan_unpoison != nullptr) asan_unpoison(base_, marked_);
}

void MemoryCheckers::forbid(size_t first, size_t end) {
    if (first >= end) return;
    if (asan_poison != nullptr) asan_poison(base_ + first, end - first);
    (void)VALGRIND_MAKE_MEM_NOACCESS(base_ + first, end - first);
}

void MemoryCheckers::add_block(Allocator::Range block, size_t accessible) {
    constexpr size_t reach = 64 * kibibyte;
    const size_t marked = std::max(marked_, std::min(round_up(block.end() + reach, reach), accessible));
    forbid(marked_, block.offset);
    forbid(std::max(marked_, block.end()), marked);
    if (asan_unpoison != nullptr && block.offset < marked_)
        asan_unpoison(base_ + block.offset, std::min(block.end(), marked_) - block.offset);
    marked_ = marked;
    // Valgrind does not see what other PEs write, so the bytes count as defined.
    VALGRIND_MALLOCLIKE_BLOCK(base_ + block.offset, block.size, 0, true);
}

void MemoryCheckers::remove_block(Allocator::Range block) {
    VALGRIND_FREELIKE_BLOCK(base_ + block.offset, 0);
    forbid(block.offset, round_up(block.end(), Allocator::granule));
}

void MemoryCheckers::abandon_block(Allocator::Range block) {
    VALGRIND_FREELIKE_BLOCK(base_ + block.offset, 0);
    (void)VALGRIND_MAKE_MEM_DEFINED(base_ + block.offset, block.size);
}

}  // namespace quietus
