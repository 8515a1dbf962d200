// The groups behind active sets, made when a set is first used.
#pragma once

#include <map>
#include <mutex>

#include "shmem/collectives/group.h"

namespace quietus {

struct ActiveSet {
    int start;
    int log_stride;
    int size;
    const long* sync;

    auto operator<=>(const ActiveSet&) const = default;  // NOLINT(modernize-use-nullptr): it misreads the expansion
};

class ActiveSets {
public:
    ActiveSets(Group& world, Absences& absences) : world_(world), absences_(absences) {}

    // Threads may be in collectives on one set at once, told apart only by their pSync.
    void tell_apart_by_sync() { by_sync_ = true; }

    // Ends the job if the set is not valid or the caller is not in it.
    [[gnu::always_inline]] Group& group_of(ActiveSet set) {
        if (!by_sync_.load(std::memory_order_relaxed)) {
            if (set.start == 0 && set.log_stride == 0 && set.size == world_.size()) return world_;
            set.sync = nullptr;
        }
        std::atomic<Entry*>& recent =
            recent_[(address_of(set.sync) / cache_line + set.start + 7U * set.size) % recent_.size()];
        Entry* entry = recent.load(std::memory_order_acquire);
        if (entry == nullptr || entry->first != set) recent.store(entry = &find(set), std::memory_order_release);
        return *entry->second;
    }

private:
    using Entry = std::pair<const ActiveSet, std::unique_ptr<Group>>;
    Entry& find(const ActiveSet& set);

    Group& world_;
    Absences& absences_;
    std::atomic<bool> by_sync_{false};
    std::array<std::atomic<Entry*>, 64> recent_{};
    std::mutex mutex_;
    std::map<ActiveSet, std::unique_ptr<Group>> groups_;
};

}  // namespace quietus
