// Private memory has no cells. It is watched while it is the buffer of an operation that is under way. In a program
// with threads, the last calls that used it are kept as well, and a sample of the program's own loads and stores.
#pragma once

#include <atomic>

#include "common/threads/spin_lock.h"
#include "races/memory/access_map.h"
#include "races/memory/layout.h"

namespace quietus::races {

// Set once the program has started a thread. Until then, synchronization within the process tells nothing.
inline constinit std::atomic<bool> has_threads{false};

class Buffers {
public:
    // False for nearly all bytes that no operation is using. Takes no lock.
    bool may_be_pending(uintptr_t address, size_t bytes) const;
    bool has_pending() const { return has_pending_.load(std::memory_order_relaxed); }
    // Only where the checker sees memory being freed: its next user need not follow the last.
    void allow_history() { allows_history_ = true; }
    bool keeps_history() const { return has_threads.load(std::memory_order_relaxed) && allows_history_; }

    // Checks the access, and keeps it for as long as another could race with it.
    void record(uintptr_t address, size_t bytes, const Access& access, const Viewpoint& viewpoint, Vector<Race>& races);
    // Gives the buffers of operations that are over back to the program.
    void retire(const Viewpoint& viewpoint, const Layout& layout);
    // The memory has a new owner.
    void forget(uintptr_t start, uintptr_t end);
    // Forgets what the thread has done outside the `kept` bytes.
    void forget_thread(Key thread, std::span<const char> kept);
    void clear();

private:
    void keep_pending(uintptr_t start, uintptr_t end, const Access& access);
    void keep_in_history(uintptr_t start, uintptr_t end, const Access& access);
    void unmark_pending();
    void clear_calls();
    std::array<AccessMap*, 5> maps() { return {&pending_, &by_calls_[0], &by_calls_[1], &sampled_[0], &sampled_[1]}; }

    SpinLock lock_;
    AccessMap pending_;
    std::atomic<bool> has_pending_{false};
    Vector<uint16_t> pending_lines_;
    size_t sweep_credit_ = 0;
    bool allows_history_ = false;
    std::array<AccessMap, 2> by_calls_;  // reads and writes
    std::array<AccessMap, 2> sampled_;
};

}  // namespace quietus::races
