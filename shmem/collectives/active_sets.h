// The groups behind active sets, made when a set is used and dropped when many others have been used since.
#pragma once

#include <pthread.h>

#include <mutex>
#include <unordered_map>

#include "shmem/collectives/group.h"

namespace quietus {

struct ActiveSet {
    int start;
    int log_stride;
    int size;
    const long* sync;

    bool operator==(const ActiveSet&) const = default;
};

class ActiveSets {
public:
    ActiveSets(Group& world, Absences& absences) : world_(world), absences_(absences) {}

    // Threads may be in collectives on one set at once, told apart only by their pSync.
    void tell_apart_by_sync() { by_sync_ = true; }

    // Ends the job if the set is not valid or the caller is not in it. The group lasts until this thread asks again.
    [[gnu::always_inline]] Group& group_of(ActiveSet set) {
        if (!by_sync_.load(std::memory_order_relaxed)) {
            if (set.start == 0 && set.log_stride == 0 && set.size == world_.size()) return world_;
            set.sync = nullptr;
        }
        if (own_recents_.serial == serial_) [[likely]] {
            const Recent& recent = (*own_recents_.recents)[place_of(set)];
            if (recent.entry != nullptr && recent.set == set) return recent.entry->group;
        }
        return look_up(set);
    }

private:
    struct Entry {
        Entry(spml::Fabric& fabric, Absences& absences, Members members, uint64_t id)
            : group(fabric, &absences, members, id) {}

        Group group;
        pthread_t creator = pthread_self();
    };
    struct Recent {
        ActiveSet set;
        std::shared_ptr<Entry> entry;
    };
    // Each thread holds on to the groups that it used last, and finds them without a lock.
    static constexpr size_t recents_per_thread = 64;
    using Recents = std::array<Recent, recents_per_thread>;
    struct OwnRecents {
        uint64_t serial;  // of the ActiveSets that they belong to: each init makes another
        Recents* recents;
    };

    static size_t place_of(const ActiveSet& set) {
        return (address_of(set.sync) / cache_line + set.start + 7U * set.size) % recents_per_thread;
    }
    Group& look_up(const ActiveSet& set);
    Members members_of(const ActiveSet& set) const;
    std::optional<spml::Address> common_address(const long* sync, const Members& members) const;
    void drop_idle_groups();

    static inline constinit uint64_t last_serial_ = 0;
    [[gnu::tls_model("initial-exec")]] static inline constinit thread_local OwnRecents own_recents_{};

    Group& world_;
    Absences& absences_;
    const uint64_t serial_ = ++last_serial_;
    std::atomic<bool> by_sync_{false};
    std::mutex mutex_;
    std::unordered_map<uint64_t, std::shared_ptr<Entry>> groups_;  // by their ids
    std::unordered_map<pthread_t, Recents> recents_;
    size_t groups_in_use_ = 0;  // when the others were last dropped
};

}  // namespace quietus
