// What exists from one init to its teardown.
#pragma once

#include "shmem/collectives/active_sets.h"
#include "shmem/heap/heap.h"
#include "shmem/locks/held_locks.h"
#include "shmem/teams/team.h"
#include "shmem/watch/watchdog.h"

namespace quietus {

namespace spml {
class RemoteCalls;
}

struct Runtime {
    // Every PE of the job calls it.
    Runtime(spml::Launcher& launcher, const Settings& chosen, const spml::Globals& globals, int level);
    ~Runtime();
    // Takes all calls off the direct path, so that they come to where they may switch.
    void force_switches();

    const Settings settings;
    int thread_level;
    int nesting = 1;
    spml::Fabric fabric;
    const bool has_several_programs = fabric.directory().has_several_programs();
    // That, or some neighbours' memory is not on the direct path.
    const bool examines_targets =
        has_several_programs || (settings.direct == DirectMode::on && !fabric.memory().shares_everything());
    Heap heap;
    HeldLocks held_locks;
    Control control;
    Departures departures;
    Watchdog watchdog;
    NonblockingCollectives nonblocking{fabric.background()};
    Teams teams;
    Group& world;
    // Teardown meets in a group of its own: another thread may be parked in the middle of any other.
    Group farewell;
    ActiveSets active_sets;
    Contexts contexts;
    spml::Context& default_context;
    std::atomic<spml::RemoteCalls*> remote_calls{nullptr};  // made by the first routine that needs it

private:
    Group& add_predefined_teams();
    spml::Context& add_default_context();
};

// Valid for any thread whose Call has been admitted, and otherwise while has_runtime() holds.
inline constinit Runtime* current_runtime = nullptr;
inline Runtime& runtime() { return *current_runtime; }
bool has_runtime();

}  // namespace quietus
