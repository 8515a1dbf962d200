// The locks that this PE holds or has asked for.
#pragma once

#include <pthread.h>

#include <mutex>
#include <unordered_map>
#include <vector>

#include "common/threads/current_call.h"
#include "common/threads/spin_lock.h"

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
        if (const Entry* entry = find(lock)) {
            return pthread_equal(entry->thread, pthread_self()) != 0 ? Claim::this_thread_has_it
                                                                     : Claim::other_thread_has_it;
        }
        const Entry entry{lock, pthread_self(), this_thread.call.caller, true};
        if (few_.size() < most_listed) {
            few_.push_back(entry);
        } else {
            others_.emplace(lock, entry);
        }
        return Claim::made;
    }
    // A claim counts as held unless it is marked as waiting, which keeps this list out of a quick hand-over.
    void set_acquired(const void* lock, bool acquired) {
        const std::lock_guard guard(mutex_);
        find(lock)->acquired = acquired;
    }
    bool holds(const void* lock) {
        const std::lock_guard guard(mutex_);
        const Entry* entry = find(lock);
        return entry != nullptr && entry->acquired;
    }
    void forget(const void* lock) {
        const std::lock_guard guard(mutex_);
        if (!others_.empty() && others_.erase(lock) != 0) return;
        *find(lock) = few_.back();
        few_.pop_back();
    }

    std::vector<Entry> held() {
        const std::lock_guard guard(mutex_);
        std::vector<Entry> held = few_;
        for (const auto& [lock, entry] : others_) held.push_back(entry);
        std::erase_if(held, [](const Entry& entry) { return !entry.acquired; });
        return held;
    }

private:
    // A short list is quicker than a hash table, which allocates for every lock.
    static constexpr size_t most_listed = 8;

    Entry* find(const void* lock) {
        for (Entry& entry : few_) {
            if (entry.lock == lock) return &entry;
        }
        if (others_.empty()) return nullptr;
        const auto found = others_.find(lock);
        return found != others_.end() ? &found->second : nullptr;
    }

    SpinLock mutex_;
    std::vector<Entry> few_;
    std::unordered_map<const void*, Entry> others_;
};

}  // namespace quietus
