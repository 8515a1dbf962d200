#include "races/model/handles.h"

#include <algorithm>
#include <mutex>

#include "common/base/bits.h"

namespace quietus::races {
namespace {

Team describe(shmem_team_t handle, uint64_t origin, bool in_shared_domain) {
    const int size = pshmem_team_n_pes(handle);
    const int start = pshmem_team_translate_pe(handle, 0, SHMEM_TEAM_WORLD);
    const int stride = size > 1 ? pshmem_team_translate_pe(handle, 1, SHMEM_TEAM_WORLD) - start : 1;
    return {mix(origin, start), start, stride, size, in_shared_domain};
}

uint64_t bit_of(Key thread) { return uint64_t{1} << thread.thread_number() % 64; }

}  // namespace

void Handles::reset() {
    world_ = describe(SHMEM_TEAM_WORLD, 1, false);
    teams_ = {{SHMEM_TEAM_WORLD, {world_, 0}}, {SHMEM_TEAM_SHARED, {describe(SHMEM_TEAM_SHARED, 2, true), 0}}};
    nonblocking_turns_.clear();
    active_set_turns_.clear();
    contexts_.clear();
    holders_ = {};
    fetches_.clear();
}

int Handles::size_of(shmem_team_t team) {
    const std::lock_guard guard(lock_);
    const auto found = teams_.find(team);
    return found == teams_.end() ? 0 : found->second.team.size;
}

std::optional<Turn> Handles::next_turn(shmem_team_t team) {
    const std::lock_guard guard(lock_);
    const auto found = teams_.find(team);
    if (found == teams_.end()) return std::nullopt;
    return Turn{found->second.team, found->second.number++};
}

Turn Handles::next_turn(const Team& active_set) {
    const std::lock_guard guard(lock_);
    return {active_set, active_set_turns_[active_set.id]++};
}

std::optional<Turn> Handles::next_nonblocking_turn(shmem_team_t team) {
    const std::lock_guard guard(lock_);
    const auto found = teams_.find(team);
    if (found == teams_.end()) return std::nullopt;
    return Turn{found->second.team, nonblocking_turns_[team]++};
}

void Handles::add_team(shmem_team_t team, const Turn& split, int axis) {
    if (team == SHMEM_TEAM_INVALID) return;
    const Team added = describe(team, mix(mix(split.team.id, split.number), axis), split.team.in_shared_domain);
    const std::lock_guard guard(lock_);
    teams_[team] = {added, 0};
}

Vector<unsigned> Handles::remove_team(shmem_team_t team) {
    Vector<unsigned> numbers;
    const std::lock_guard guard(lock_);
    teams_.erase(team);
    nonblocking_turns_.erase(team);
    std::erase_if(contexts_, [&](const auto& entry) {
        if (entry.second.team == team) numbers.push_back(entry.second.context.number);
        return entry.second.team == team;
    });
    for (const unsigned number : numbers) holders_[number]--;
    return numbers;
}

std::optional<Context> Handles::context(shmem_ctx_t ctx) {
    if (ctx == SHMEM_CTX_DEFAULT) return Context{default_context, world_};
    const std::lock_guard guard(lock_);
    const auto found = contexts_.find(ctx);
    return found == contexts_.end() ? std::nullopt : std::optional(found->second.context);
}

// When numbers run out, contexts share them. A quiet then seems to complete too much, which can only hide a race.
void Handles::add_context(shmem_ctx_t ctx, shmem_team_t team) {
    const std::lock_guard guard(lock_);
    const auto found = teams_.find(team);
    if (found == teams_.end()) return;
    auto* const first = holders_.begin() + default_context + 1;
    auto* const last = holders_.begin() + collectives_context;
    auto* holders = std::find(first, last, 0U);
    if (holders == last) holders = std::min_element(first, last);
    ++*holders;
    contexts_[ctx] = {{static_cast<unsigned>(holders - holders_.begin()), found->second.team}, team};
}

void Handles::remove_context(shmem_ctx_t ctx) {
    const std::lock_guard guard(lock_);
    if (const auto node = contexts_.extract(ctx)) holders_[node.mapped().context.number]--;
}

void Handles::note_user(unsigned context, Key thread) {
    if (!may_have_used(context, thread)) users_[context] |= bit_of(thread);
}

bool Handles::may_have_used(unsigned context, Key thread) const { return (users_[context] & bit_of(thread)) != 0; }

void Handles::add_fetch(unsigned context, Fetch fetch) {
    const std::lock_guard guard(lock_);
    fetches_[context].insert(fetch);
}

Set<Fetch> Handles::take_fetches(unsigned context) {
    const std::lock_guard guard(lock_);
    auto node = fetches_.extract(context);
    return node ? std::move(node.mapped()) : Set<Fetch>();
}

}  // namespace quietus::races
