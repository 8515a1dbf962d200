// Private memory has no cells. It is watched only while it is the buffer of an operation that is under way.
#pragma once

#include <array>
#include <atomic>
#include <map>

#include "common/threads/spin_lock.h"
#include "races/memory/layout.h"
#include "races/model/access.h"

namespace quietus::races {

class Buffers {
public:
    // False for nearly all bytes that are in no buffer. Takes no lock.
    bool may_hold(uintptr_t address, size_t bytes) const;
    bool is_empty() const { return is_empty_.load(std::memory_order_relaxed); }
    // Checks the access; and if it outlasts its call, keeps it.
    void record(uintptr_t address, size_t bytes, const Access& access, const Viewpoint& viewpoint,
                std::vector<Race>& races);
    // Gives the buffers of all operations that are over back to the program.
    void retire(const Viewpoint& viewpoint, const Layout& layout);
    void clear();

private:
    struct Buffer {
        uintptr_t end;
        Access access;
    };
    static constexpr size_t line_bytes = 256;

    void keep(uintptr_t start, uintptr_t end, const Access& access);
    void unmark_lines();
    void split_at(uintptr_t address);

    SpinLock lock_;
    std::map<uintptr_t, Buffer> buffers_;  // by start; they do not overlap
    std::atomic<bool> is_empty_{true};
    std::array<std::atomic<bool>, 1 << 14> lines_{};  // by a hash of the address
    std::vector<uint16_t> marked_lines_;
};

}  // namespace quietus::races
