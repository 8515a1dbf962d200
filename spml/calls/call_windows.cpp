#include "spml/calls/call_windows.h"

namespace quietus::spml {

size_t CallWindows::overdraft() {
    size_t most = limit_;
    std::erase_if(overdrawn_, [&](int pe) {
        const size_t taken = window_to(pe).taken();
        most = std::max(most, taken);
        return taken < limit_;
    });
    return most - limit_;
}

// Credit goes back a quarter of a window at a time.
bool CallWindows::return_credit(int pe, size_t& owed, size_t kept) {
    const bool returns = owed >= kept + limit_ / 4;
    if (returns) {
        const size_t credit = std::exchange(owed, kept) - kept;
        if (fabric_.is_on_own_host(pe)) {
            inboxes_.window(fabric_.directory().index_on_machine(pe), fabric_.own_pe()).give_back(credit);
        } else {
            fabric_.messages().send_credit(pe, credit);
        }
    }
    if (owed >= limit_ / 4) keeps_credit_ = true;
    return returns;
}

void CallWindows::note_run(int from, size_t packet_size) {
    return_credit(from, owed_[from] += weight_of(packet_size), overdraft());
}

bool CallWindows::return_credit() {
    const size_t kept = overdraft();
    bool any = false;
    keeps_credit_ = false;
    for (auto& [pe, owed] : owed_) any |= return_credit(pe, owed, kept);
    return any;
}

}  // namespace quietus::spml
