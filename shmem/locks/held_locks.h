// The locks that this PE holds or has asked for.
#pragma once

#include <pthread.h>

#include <atomic>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "common/threads/current_call.h"
#include "common/threads/spin_lock.h"

namespace quietus {

class HeldLocks {
public:
    // A thread, or an iteration of its loop.
    struct Claimant {
        pthread_t thread = pthread_self();
        const spml::Task* task = this_thread.task;
        const void* place = this_thread.call.caller;
    };
    // The place of a claimant in the queue for a lock that another in this PE has.
    struct Turn {
        Claimant claimant;
        Turn* next = nullptr;
        std::atomic<bool> has_come{false};
    };
    struct Entry : Claimant {
        const void* lock;
        bool acquired = true;
        Turn* first = nullptr;
        Turn* last = nullptr;
    };

    enum class Claim { made, caller_has_it, other_iteration_has_it, other_thread_has_it };
    // If another has the lock, `turn`, which may be null, joins the queue. The claim is made when the turn has come.
    Claim claim(const void* lock, Turn* turn) {
        const std::lock_guard guard(mutex_);
        const Entry entry{{}, lock};
        if (Entry* held = find(lock)) {
            const bool same_thread = pthread_equal(held->thread, entry.thread) != 0;
            if (same_thread && (held->task == entry.task || held->task == nullptr || entry.task == nullptr))
                return Claim::caller_has_it;
            if (turn != nullptr) held->last = (held->first == nullptr ? held->first : held->last->next) = turn;
            return same_thread ? Claim::other_iteration_has_it : Claim::other_thread_has_it;
        }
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
        Entry& entry = *find(lock);
        if (Turn* turn = entry.first) {
            entry = {turn->claimant, lock, true, turn->next, entry.last};
            return turn->has_come.store(true, std::memory_order_release);
        }
        if (!others_.empty() && others_.erase(lock) != 0) return;
        entry = few_.back();
        few_.pop_back();
    }

    bool is_empty() {
        const std::lock_guard guard(mutex_);
        return few_.empty() && others_.empty();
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
