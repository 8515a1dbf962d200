// The locks that this PE holds or has asked for.
#pragma once

#include <pthread.h>

#include <algorithm>
#include <mutex>
#include <vector>

#include "common/current_call.h"
#include "common/spin_lock.h"

namespace quietus {

class HeldLocks {
public:
    struct Entry {
        const void* lock;
        pthread_t thread;
        const void* place;
        bool acquired;
    };

    enum class Claim { made, this_thread_has_it, other_thread_has_it };
    Claim claim(const void* lock) {
        const std::lock_guard guard(mutex_);
        if (const auto entry = find(lock); entry != entries_.end()) {
            return pthread_equal(entry->thread, pthread_self()) != 0 ? Claim::this_thread_has_it
                                                                     : Claim::other_thread_has_it;
        }
        entries_.push_back({lock, pthread_self(), this_thread.call.caller, true});
        return Claim::made;
    }
    // A claim counts as held unless it is marked as waiting, which keeps this list out of a quick hand-over.
    void set_acquired(const void* lock, bool acquired) {
        const std::lock_guard guard(mutex_);
        find(lock)->acquired = acquired;
    }
    bool holds(const void* lock) {
        const std::lock_guard guard(mutex_);
        const auto entry = find(lock);
        return entry != entries_.end() && entry->acquired;
    }
    void forget(const void* lock) {
        const std::lock_guard guard(mutex_);
        *find(lock) = entries_.back();
        entries_.pop_back();
    }

    std::vector<Entry> held() {
        const std::lock_guard guard(mutex_);
        std::vector<Entry> held = entries_;
        std::erase_if(held, [](const Entry& entry) { return !entry.acquired; });
        return held;
    }

private:
    std::vector<Entry>::iterator find(const void* lock) {
        return std::find_if(entries_.begin(), entries_.end(),
                            [lock](const Entry& entry) { return entry.lock == lock; });
    }

    SpinLock mutex_;
    std::vector<Entry> entries_;
};

}  // namespace quietus
