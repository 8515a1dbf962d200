// Bounds the remote calls that have been sent and have not run. The program waits for a window that is full.
//
// A handler cannot wait, as the PE that would make room may be waiting for this one, so it overdraws the window. This
// PE then keeps back credit from all its callers, as much as it has overdrawn. That stops the programs that feed the
// handlers, however many PEs lie between. The amount falls by a window from each PE to the next, so PEs that call each
// other in a circle cannot hold each other up.
// tests/models/windows.pml checks this.
#pragma once

#include <unordered_map>
#include <unordered_set>

#include "spml/fabric.h"
#include "spml/memory/inboxes.h"

namespace quietus::spml {

// Calls are made under the outboxes' lock, unless they say otherwise.
class CallWindows {
public:
    CallWindows(Fabric& fabric, Inboxes& inboxes, size_t limit) : fabric_(fabric), inboxes_(inboxes), limit_(limit) {}

    void note_sent(int pe, size_t packet_size) { window_to(pe).take(weight_of(packet_size)); }
    void note_call_by_handler(int pe) {
        if (!is_open(pe)) overdrawn_.insert(pe);
    }
    void note_run(int from, size_t packet_size);
    // Returns whether there was any that need be kept back no longer.
    bool return_credit();

    // These need no lock.
    bool is_open(int pe) const { return window_to(pe).is_below(limit_); }
    // How many whole windows have been sent.
    size_t overdrafts(int pe) const { return window_to(pe).taken() / limit_; }
    bool keeps_credit() const { return keeps_credit_.load(std::memory_order_relaxed); }

private:
    static size_t weight_of(size_t packet_size) { return packet_size + 256; }
    Window& window_to(int pe) const { return inboxes_.window(fabric_.machine().own_index(), pe); }
    size_t overdraft();
    bool return_credit(int pe, size_t& owed, size_t kept);

    Fabric& fabric_;
    Inboxes& inboxes_;
    size_t limit_;
    std::unordered_set<int> overdrawn_;  // by handlers
    std::unordered_map<int, size_t> owed_;
    std::atomic<bool> keeps_credit_{false};
};

}  // namespace quietus::spml
