// A lock that one thread can take with plain stores, for as long as no other wants it. The atomic instruction of an
// ordinary lock would cost as much as all the rest of adding to a batch.
//
// As in Dekker's algorithm, the favoured thread and any other each set a flag and then read the other's, which needs a
// fence in between. Only the other thread pays for it: its membarrier call fences the favoured thread's processor too.
#pragma once

#include <atomic>

#include "common/threads/current_call.h"
#include "common/threads/spin_lock.h"

namespace quietus {

class BiasedLock {
public:
    // Until this has succeeded, nobody is favoured. It is quick only while the process has one thread.
    static void prepare_process();

    [[gnu::always_inline]] void lock() {
        if (!enter_by_favour()) lock_fairly();
    }
    bool try_lock() { return enter_by_favour() || try_lock_fairly(); }
    [[gnu::always_inline]] void unlock() {
        if (is_candidate() && inside_.load(std::memory_order_relaxed)) return leave_by_favour();
        lock_.unlock();
    }

    // Favour goes to the first thread that locks this many times in a row, and to no other ever after.
    static constexpr unsigned streak_for_favour = 256;
    // Locks only if that needs no atomic instruction.
    [[gnu::always_inline]] bool enter_by_favour() {
        if (!is_candidate() || inside_.load(std::memory_order_relaxed)) return false;
        inside_.store(true, std::memory_order_relaxed);
        std::atomic_signal_fence(std::memory_order_seq_cst);
        if (favoured_.load(std::memory_order_acquire)) return true;
        return leave_by_favour(), false;
    }
    void leave_by_favour() { inside_.store(false, std::memory_order_release); }

private:
    bool is_candidate() const { return candidate_.load(std::memory_order_relaxed) == &this_thread; }
    void lock_fairly();
    bool try_lock_fairly();
    void end_favour();

    SpinLock lock_;
    std::atomic<bool> favoured_{false};
    std::atomic<bool> inside_{false};
    std::atomic<const ThreadState*> candidate_{nullptr};
    const ThreadState* last_holder_ = nullptr;
    unsigned streak_ = 0;
};

}  // namespace quietus
