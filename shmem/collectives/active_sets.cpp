#include "shmem/collectives/active_sets.h"

#include "common/ending/failure.h"

namespace quietus {

Members ActiveSets::members_of(const ActiveSet& set) const {
    constexpr int largest_log_stride = 30;
    const int stride = set.log_stride >= 0 && set.log_stride <= largest_log_stride ? 1 << set.log_stride : 0;
    if (!world_.members().has_subset(set.start, stride, set.size)) {
        fail(
            "the active set (PE_start %d, logPE_stride %d, PE_size %d) does not fit in the job's %d PEs; check the "
            "three numbers",
            set.start, set.log_stride, set.size, world_.size());
    }
    const Members members = world_.members().subset(set.start, stride, set.size);
    if (members.rank_of(world_.rank()) < 0) {
        fail(
            "this PE is not in the active set (PE_start %d, logPE_stride %d, PE_size %d); only its members may make "
            "the call",
            set.start, set.log_stride, set.size);
    }
    return members;
}

// Empty unless `sync` means the same to all the members.
std::optional<spml::Address> ActiveSets::common_address(const long* sync, const Members& members) const {
    const std::optional<spml::Address> address = world_.fabric().memory().own().find(sync, 1);
    const spml::Directory& directory = world_.fabric().directory();
    if (address && address->segment() != spml::heap_segment && directory.has_several_programs()) {
        for (int rank = 0; rank < members.size; rank++) {
            if (!directory.runs_own_program(members.pe(rank))) return std::nullopt;
        }
    }
    return address;
}

// The other members need not do the same: a group that is made again goes on where it left off.
void ActiveSets::drop_idle_groups() {
    constexpr size_t most_idle = 256;
    if (groups_.size() < 2 * groups_in_use_ + most_idle) return;
    std::erase_if(groups_, [](const auto& group) { return group.second.use_count() == 1; });
    groups_in_use_ = groups_.size();
}

Group& ActiveSets::look_up(const ActiveSet& set) {
    const Members members = members_of(set);
    const std::optional<spml::Address> sync = common_address(set.sync, members);
    const uint64_t id = mix(mix(mix(mix(~world_.id(), set.start), set.log_stride), set.size), sync ? sync->bits : ~0UL);

    const std::lock_guard guard(mutex_);
    drop_idle_groups();
    std::shared_ptr<Entry>& entry = groups_[id];
    if (entry == nullptr) entry = std::make_shared<Entry>(world_.fabric(), absences_, members, id);
    if (!entry->group) spml::fail_on_full_table();
    if (!sync && set.sync != nullptr && pthread_equal(entry->creator, pthread_self()) == 0) {
        fail(
            "the pSync at %p is not symmetric, so this collective cannot be told from another thread's on the same "
            "active set; take pSync from shmem_malloc",
            static_cast<const void*>(set.sync));
    }
    own_recents_ = {serial_, &recents_[pthread_self()]};
    (*own_recents_.recents)[place_of(set)] = {set, entry};
    return entry->group;
}

}  // namespace quietus
