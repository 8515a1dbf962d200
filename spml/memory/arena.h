// Memory that the PEs of a machine share for the library's own use. Its records lie in that memory too, so blocks are
// named by their offsets.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "common/system/descriptor.h"
#include "common/threads/spin_lock.h"

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" [[gnu::weak, gnu::visibility("default")]] void __tsan_acquire(void* object);
extern "C" [[gnu::weak, gnu::visibility("default")]] void __tsan_release(void* object);
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace quietus::spml {

// One process's way into it. It makes the mapping accessible as far as any process has handed out blocks.
class Arena {
public:
    // Zeroed memory, but for the first field.
    struct Records {
        // Blocks begin at this offset.
        void start_at(size_t offset) { extent = top = offset; }

        alignas(line_pair) std::atomic<size_t> extent;  // at least `top`, and seldom written
        alignas(line_pair) SpinLock lock;
        size_t top;
        std::array<size_t, 64> free_by_order;
        std::array<size_t, 16384> by_key;
    };

    Arena(const Mapping& memory, Records& records) : memory_(memory), records_(records) { catch_up(); }

    // Null when there is no room. The block is aligned to a pair of cache lines.
    char* allocate(size_t bytes);
    void release(char* block);

    // The block known by `key`. The first PE to ask creates it, zeroed, and the last to detach releases it.
    char* attach(uint64_t key, size_t bytes);
    void detach(char* block);

    // ThreadSanitizer sees one process. A block that one thread hands to another process may come back to a second
    // thread, and these two tell it of that order.
    void note_handing_over() {
        if (__tsan_release != nullptr) __tsan_release(this);
    }
    void note_taking_over() {
        if (__tsan_acquire != nullptr) __tsan_acquire(this);
    }

    size_t offset_of(const char* block) const { return block - memory_.data(); }
    char* at(size_t offset) {
        if (records_.extent.load(std::memory_order_relaxed) > accessible_.load(std::memory_order_acquire)) catch_up();
        return memory_.data() + offset;
    }

private:
    struct Header;
    void catch_up();
    Header* take(size_t bytes);
    void give_back(Header* header);
    Header* header_at(size_t offset);
    static Header* header_of(char* block);

    const Mapping& memory_;
    Records& records_;
    std::atomic<size_t> accessible_{0};
};

[[noreturn, gnu::cold]] void fail_on_full_table();

}  // namespace quietus::spml
