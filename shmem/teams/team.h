// Teams and their contexts.
#pragma once

#include <pthread.h>

#include <unordered_set>

#include "quietus/constants.h"
#include "shmem/collectives/nonblocking.h"
#include "shmem/observe/source_line.h"
#include "shmem/teams/handles.h"
#include "spml/context.h"

namespace quietus {

class Team {
public:
    Team(spml::Fabric& fabric, Absences& absences, Members members, uint64_t id)
        : group(fabric, &absences, members, id) {}

    // The direct path in the team's numbering. Made when the first context needs it.
    spml::Routes routes();
    // After the heap has grown or shrunk.
    void update_routes();

    // Its contexts, which end with it.
    void add_context(shmem_ctx_t context);
    void remove_context(shmem_ctx_t context);
    std::vector<shmem_ctx_t> contexts();

    Group group;
    CollectiveQueues queues;
    shmem_team_config_t config{};
    uint64_t splits = 0;
    const void* place = place_of_call();

private:
    std::mutex mutex_;
    Mapping table_;  // only the pages with neighbours exist
    std::unordered_set<shmem_ctx_t> contexts_;
};

struct Context {
    Context(spml::Fabric& fabric, spml::Context::Kind kind, shmem_team_t team, Members members, long options)
        : operations(fabric, kind), members(members), team(team), options(options) {}

    spml::Context operations;
    Members members;
    shmem_team_t team;
    long options;
    pthread_t creator = pthread_self();
    const void* place = place_of_call();
};

using Teams = HandleTable<Team, shmem_team_t>;
using Contexts = HandleTable<Context, shmem_ctx_t>;

// These end the job if the handle is not valid.
[[noreturn, gnu::cold]] void fail_on_team(shmem_team_t team);
[[noreturn, gnu::cold]] void fail_on_context(shmem_ctx_t context);
inline Team& team_of(shmem_team_t handle) {
    Team* team = Teams::find(handle);
    return team != nullptr ? *team : (fail_on_team(handle), *team);
}

}  // namespace quietus
