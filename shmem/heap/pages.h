// The memory behind the heap's blocks: mapped and registered as they are allocated, and given back when they are freed.
//
// A loop that allocates and frees must not pay for new pages each time. So a little free memory is always kept, and
// what has been given back twice and wanted again is kept until it has lain free for a second. All PEs make the same
// calls, and decide alike from those alone; only that last step is each PE's own, and pinned memory goes without it.
#pragma once

#include <functional>
#include <mutex>

#include "common/system/event_loop.h"
#include "shmem/heap/allocator.h"
#include "shmem/heap/huge_pages.h"
#include "spml/memory.h"

namespace quietus {

namespace spml {
class Fabric;
}

class HeapPages {
public:
    // `on_resize` is called when the accessible part of the heap has changed.
    HeapPages(spml::Fabric& fabric, size_t capacity, std::function<void()> on_resize);

    // Before another PE may use the range, unless `can_take_late`. This PE uses only the first `own_size` bytes.
    void take(Allocator::Range block, size_t own_size);
    bool can_take_late() const { return !uses_ucx_ && kept_for_loops_ == 0; }
    // Once no PE uses the range any more.
    void leave(const Allocator::Freed& freed) {
        if (freed.hole.size >= chunk_size) leave_chunks(freed);
    }

    // Before the event loop goes.
    void close();

private:
    static constexpr size_t chunk_size = spml::huge_page;

    enum class Use : uint8_t { empty, used, free };
    struct Chunk {
        Use use = Use::empty;
        uint8_t times_given_back = 0;
        uint8_t seconds_free = 0;

        bool is_in_a_loop() const { return times_given_back >= 2; }
        bool is_kept() const { return use == Use::used || (use == Use::free && is_in_a_loop()); }
    };

    void take_chunks(Allocator::Range block, size_t first, size_t end);
    void leave_chunks(const Allocator::Freed& freed);
    void give_back_spare_chunks();
    void give_back(size_t first, size_t end);
    void set_extent(size_t chunks);

    // The progress thread's part.
    void wake();
    void tend();
    bool age_kept_chunks();

    spml::Fabric& fabric_;
    char* base_;
    size_t capacity_;
    std::function<void()> on_resize_;
    bool uses_ucx_;
    bool is_pinned_;
    // Only the allocating thread changes `use`, so it reads that without the lock.
    std::mutex mutex_;
    std::vector<Chunk> chunks_;
    size_t extent_ = 0;  // all the chunks from here on are empty
    size_t spare_ = 0;
    size_t kept_for_loops_ = 0;
    HugePages huge_pages_;
    bool is_tended_ = false;
    bool has_aging_chunks_ = false;
    uint64_t next_aging_ = 0;
    std::optional<Event> timer_;
    std::optional<Trigger> trigger_;
};

}  // namespace quietus
