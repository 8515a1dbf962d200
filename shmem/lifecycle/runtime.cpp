#include "shmem/lifecycle/runtime.h"

#include "common/ending/failure.h"
#include "shmem/call/call.h"
#include "shmem/observe/own_profile.h"
#include "spml/remote_calls.h"

namespace quietus {
namespace {

enum GroupId : uint64_t { world_id = 1, shared_id, farewell_id };

uint32_t traits_of(const Settings& settings, int thread_level) {
    return (thread_level == SHMEM_THREAD_MULTIPLE ? spml::wants_threads : 0U) |
           (settings.check ? spml::wants_check : 0U) |
           (settings.check || MemoryCheckers::are_present() ? spml::wants_gaps : 0U) |
           (settings.profile.empty() ? 0U : spml::wants_profile) |
           (settings.timeline.empty() ? 0U : spml::wants_timeline);
}

Group& require_room(Group& group) {
    if (!group) spml::fail_on_full_table();
    return group;
}

}  // namespace

Runtime::Runtime(spml::Launcher& launcher, const Settings& chosen, const spml::Globals& globals, int level)
    : settings(chosen),
      thread_level(level),
      fabric(launcher, settings, globals, traits_of(settings, level)),
      heap(fabric, settings.check, [this] { teams.for_each([](shmem_team_t, Team& team) { team.update_routes(); }); }),
      control(fabric),
      departures(fabric, control),
      watchdog(fabric, control, departures, held_locks, settings),
      world(add_predefined_teams()),
      farewell(fabric, nullptr, world.members(), farewell_id),
      active_sets(world, departures),
      default_context(add_default_context()) {
    require_room(farewell);
    if (fabric.directory().job_has(spml::wants_threads)) active_sets.tell_apart_by_sync();
}

Runtime::~Runtime() { delete remote_calls; }

void Runtime::force_switches() {
    if (std::exchange(spml::wait_policy.forces_switches, true)) return;
    spml::close_direct_path();
    contexts.close_routes();
}

Group& Runtime::add_predefined_teams() {
    const std::span<const int> host = fabric.directory().pes_of_own_host();
    const int host_size = static_cast<int>(host.size());
    const bool consecutive = host.back() - host.front() + 1 == host_size;
    const Members shared = consecutive ? Members{host.front(), 1, host_size} : Members{0, 1, host_size, host};
    teams.add(std::make_unique<Team>(fabric, departures, Members{0, 1, fabric.size()}, world_id), {}, true);
    teams.add(std::make_unique<Team>(fabric, departures, shared, mix(shared_id, host.front())), {}, true);
    require_room(team_of(SHMEM_TEAM_SHARED).group);
    return require_room(team_of(SHMEM_TEAM_WORLD).group);
}

spml::Context& Runtime::add_default_context() {
    spml::wait_policy.forces_switches = settings.check || settings.stress != 0;
    const bool watches_calls = spml::wait_policy.forces_switches || !settings.trace.empty() || is_profiled(fabric);
    if (!watches_calls) fabric.open_direct_path();
    contexts.add(
        std::make_unique<Context>(fabric, spml::Context::Kind::default_context, SHMEM_TEAM_WORLD, world.members(), 0),
        spml::direct_path.world, true);
    return Contexts::find(SHMEM_CTX_DEFAULT)->operations;
}

bool has_runtime() {
    return phase() == Phase::running || phase() == Phase::ended_at_exit || phase() == Phase::exiting_job;
}

}  // namespace quietus
