#include "races/rules/pending.h"

#include <mutex>

namespace quietus::races {

PendingCollectives& PendingCollectives::of_this_pe() {
    static auto* pending = new PendingCollectives;
    return *pending;
}

unsigned PendingCollectives::begin(Thread& thread, SiteId site, const Turn& turn, const Extent& source,
                                   const Extent& dest) {
    // More than this share lanes, which can only hide a race.
    constexpr unsigned lanes = 1 << 14;
    const std::lock_guard guard(lock_);
    if (free_numbers_.empty()) {
        free_numbers_.push_back(meetings_.size());
        meetings_.emplace_back();
    }
    const unsigned number = free_numbers_.back();
    free_numbers_.pop_back();
    meetings_[number].emplace(thread, site, turn, source, Blocking::no).hold(thread, dest, number % lanes);
    return number;
}

void PendingCollectives::name(unsigned number, shmemx_req_h handle, shmem_team_t team) {
    const std::lock_guard guard(lock_);
    named_[handle] = {number, team};
}

void PendingCollectives::finish(Thread& thread, unsigned number) {
    meetings_[number]->complete(thread);
    meetings_[number].reset();
    free_numbers_.push_back(number);
}

void PendingCollectives::complete(Thread& thread, shmemx_req_h handle) {
    const std::lock_guard guard(lock_);
    if (const auto node = named_.extract(handle)) finish(thread, node.mapped().number);
}

void PendingCollectives::complete_on(Thread& thread, shmem_team_t team) {
    const std::lock_guard guard(lock_);
    std::erase_if(named_, [&](const auto& entry) {
        if (entry.second.team == team) finish(thread, entry.second.number);
        return entry.second.team == team;
    });
}

void PendingCollectives::forget_all() {
    const std::lock_guard guard(lock_);
    meetings_.clear();
    free_numbers_.clear();
    named_.clear();
}

}  // namespace quietus::races
