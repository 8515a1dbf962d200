#include "shmem/collectives/active_sets.h"

#include "common/failure.h"

namespace quietus {

ActiveSets::Entry& ActiveSets::find(const ActiveSet& set) {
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
    const std::lock_guard guard(mutex_);
    Entry& entry = *groups_.try_emplace(set).first;
    if (entry.second != nullptr) return entry;
    const spml::Address sync = world_.fabric().memory().own().find(set.sync, 1).value_or(spml::Address{~uint64_t{0}});
    const uint64_t id = mix(mix(mix(mix(~world_.id(), set.start), set.log_stride), set.size), sync.bits);
    entry.second = std::make_unique<Group>(world_.fabric(), &absences_, members, id);
    if (!*entry.second)
        fail("no room for another active set in the table that the PEs of this host share; raise `ulimit -v`");
    return entry;
}

}  // namespace quietus
