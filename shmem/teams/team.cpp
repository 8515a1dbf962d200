#include "shmem/teams/team.h"

#include "common/ending/failure.h"

namespace quietus {

spml::Routes Team::routes() {
    const spml::Routes world = spml::direct_path.world;
    const Members& members = group.members();
    if (world.pes == 0) return {};
    const auto size = static_cast<unsigned>(members.size);
    const unsigned atomic_size = world.atomic_pes != 0 ? size : 0;
    if (members.among.empty() && members.stride == 1) return {size, atomic_size, world.table + members.start};

    const std::lock_guard guard(mutex_);
    const bool is_new = !table_;
    if (is_new) table_ = Mapping::zeroed(size * sizeof(spml::Route));
    if (!table_) return {};
    auto* table = reinterpret_cast<spml::Route*>(table_.data());
    if (is_new) {
        for (const Group::Local& local : group.locals()) table[local.rank] = world.table[local.pe];
    }
    return {size, atomic_size, table};
}

void Team::update_routes() {
    const std::lock_guard guard(mutex_);
    if (!table_) return;
    auto* table = reinterpret_cast<spml::Route*>(table_.data());
    for (const Group::Local& local : group.locals()) {
        spml::copy_limits(table[local.rank], spml::direct_path.world.table[local.pe]);
    }
}

void Team::add_context(shmem_ctx_t context) {
    const std::lock_guard guard(mutex_);
    contexts_.insert(context);
}

void Team::remove_context(shmem_ctx_t context) {
    const std::lock_guard guard(mutex_);
    contexts_.erase(context);
}

std::vector<shmem_ctx_t> Team::contexts() {
    const std::lock_guard guard(mutex_);
    return {contexts_.begin(), contexts_.end()};
}

void fail_on_team(shmem_team_t team) {
    if (team == SHMEM_TEAM_INVALID)
        fail("the team is SHMEM_TEAM_INVALID; a split gives that to PEs outside the new team, so test for it first");
    fail(
        "the team %p has been destroyed, or was never created; use a team only between its split and "
        "shmem_team_destroy",
        static_cast<void*>(team));
}

void fail_on_context(shmem_ctx_t context) {
    if (context == SHMEM_CTX_INVALID) fail("the context is SHMEM_CTX_INVALID; check what its creation returned");
    fail(
        "the context %p has been destroyed, or was never created; use a context only until it or its team is destroyed",
        static_cast<void*>(context));
}

}  // namespace quietus
