// Which tasks wait for what, and which are ready. A loop of shmemx_forall has one for its thread, and the background
// one that all threads share under a lock.
#pragma once

#include <utility>
#include <vector>

#include "spml/wait.h"

namespace quietus::spml {

// What a suspended task waits for.
struct Condition {
    FunctionRef<bool()> done;
    FunctionRef<void(Stall&)> explain;
    Site call = this_thread.call;
};

// An `Item` has a pointer `follower` to the next one that waits for the same condition, so that a condition is tested
// once for all the iterations that fetch in one batch.
template <class Item>
class Scheduler {
public:
    struct Waiter {
        Item* item;
        const Condition* condition;  // null for one that only lets the others run
    };

    bool is_empty() const { return waiting_.empty() && ready(0) == nullptr; }
    const std::vector<Waiter>& waiting() const { return waiting_; }

    void add_waiter(Item& item, const Condition* condition) { waiting_.push_back({&item, condition}); }
    void add_ready(Item& item) { ready_.push_back(&item); }
    // Null beyond the end of the queue.
    Item* ready(size_t place) const { return first_ + place < ready_.size() ? ready_[first_ + place] : nullptr; }
    Item* take_ready() {
        Item* item = ready(0);
        if (item != nullptr && ++first_ == ready_.size()) ready_.clear(), first_ = 0;
        return item;
    }

    // Moves those whose condition holds to the ready queue. Returns whether any is ready.
    bool test_conditions() {
        size_t kept = 0;
        for (const Waiter waiter : waiting_) {
            if (waiter.condition != nullptr && !waiter.condition->done()) {
                waiting_[kept++] = waiter;
                continue;
            }
            for (Item* item = waiter.item; item != nullptr; item = std::exchange(item->follower, nullptr))
                add_ready(*item);
        }
        waiting_.resize(kept);
        return ready(0) != nullptr;
    }

private:
    std::vector<Waiter> waiting_;
    std::vector<Item*> ready_;
    size_t first_ = 0;
};

}  // namespace quietus::spml
