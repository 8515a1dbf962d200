// Team management and communication management routines.
#include "common/ending/failure.h"
#include "shmem/api/routine.h"
#include "shmem/collectives/algorithms.h"

using namespace quietus;

namespace {

// One of the teams that a split makes, as the calling PE sees it.
struct Child {
    int start;
    int stride;
    int size;
    const shmem_team_config_t* config;
    long config_mask;
    shmem_team_t* handle;
};

// False if there was no room for it.
bool create(Team& parent, const Child& child) {
    const uint64_t id = mix(mix(parent.group.id(), ++parent.splits), child.start);
    const Members members = parent.group.members().subset(child.start, child.stride, child.size);
    Runtime& job = runtime();
    if (members.rank_of(job.fabric.own_pe()) < 0) return true;
    auto team = std::make_unique<Team>(job.fabric, job.departures, members, id);
    if (!team->group) return false;
    if ((child.config_mask & SHMEM_TEAM_NUM_CONTEXTS) != 0) team->config = *child.config;
    *child.handle = job.teams.add(std::move(team), {});
    return *child.handle != SHMEM_TEAM_INVALID;
}

// A split succeeds everywhere or nowhere.
int split(Team& parent, std::span<const Child> children, bool is_valid, uint64_t arguments) {
    check_collective_is_allowed();
    bool failed = !is_valid;
    for (const Child& child : children) {
        if (child.config == nullptr && (child.config_mask & SHMEM_TEAM_NUM_CONTEXTS) != 0) {
            fail("the configuration is NULL, but its mask is %ld; pass a mask of 0 with it", child.config_mask);
        }
        if (is_valid && !create(parent, child)) failed = true;
    }
    if (!collectives::any(parent.group, {.kind = Collective::split, .bytes = arguments}, failed)) return 0;
    for (const Child& child : children) {
        if (*child.handle != SHMEM_TEAM_INVALID)
            runtime().teams.remove(std::exchange(*child.handle, SHMEM_TEAM_INVALID));
    }
    return 1;
}

template <class Handle>
void clear_handle(Handle* handle) {
    if (handle == nullptr) fail("the pointer for the new handle is NULL; pass the address of a variable");
    *handle = nullptr;
}

int create_context(shmem_team_t handle, long options, shmem_ctx_t* ctx) {
    clear_handle(ctx);
    if (handle == SHMEM_TEAM_INVALID) return 1;
    Team& team = team_of(handle);
    Runtime& job = runtime();
    *ctx = job.contexts.add(
        std::make_unique<Context>(job.fabric, spml::Context::Kind::user, handle, team.group.members(), options),
        team.routes());
    if (*ctx == SHMEM_CTX_INVALID) return 1;
    team.add_context(*ctx);
    return 0;
}

void destroy_context(shmem_ctx_t handle) {
    Contexts::find(handle)->operations.complete(spml::Switch::never);
    full_fence();
    team_of(runtime().contexts.remove(handle)->team).remove_context(handle);
}

}  // namespace

ROUTINE(int, shmem_team_my_pe, shmem_team_t team) {
    const Call call(HERE, Call::query);
    return team != SHMEM_TEAM_INVALID ? team_of(team).group.rank() : -1;
}

ROUTINE(int, shmem_team_n_pes, shmem_team_t team) {
    const Call call(HERE, Call::query);
    return team != SHMEM_TEAM_INVALID ? team_of(team).group.size() : -1;
}

ROUTINE(int, shmem_team_get_config, shmem_team_t team, long config_mask, shmem_team_config_t* config) {
    const Call call(HERE, Call::query);
    if (team == SHMEM_TEAM_INVALID) return 1;
    const Team& found = team_of(team);
    if ((config_mask & ~SHMEM_TEAM_NUM_CONTEXTS) != 0 || (config_mask != 0 && config == nullptr)) return 1;
    if (config_mask != 0) *config = found.config;
    return 0;
}

ROUTINE(int, shmem_team_translate_pe, shmem_team_t src_team, int src_pe, shmem_team_t dest_team) {
    const Call call(HERE, Call::query);
    if (src_team == SHMEM_TEAM_INVALID || dest_team == SHMEM_TEAM_INVALID) return -1;
    const Members& from = team_of(src_team).group.members();
    const Members& to = team_of(dest_team).group.members();
    return src_pe >= 0 && src_pe < from.size ? to.rank_of(from.pe(src_pe)) : -1;
}

ROUTINE(int, shmem_team_split_strided, shmem_team_t parent_team, int start, int stride, int size,
        const shmem_team_config_t* config, long config_mask, shmem_team_t* new_team) {
    const Call call(HERE, Call::synchronizes);
    clear_handle(new_team);
    if (!call || parent_team == SHMEM_TEAM_INVALID) return 1;
    Team& parent = team_of(parent_team);
    const std::array children = {Child{start, stride, size, config, config_mask, new_team}};
    return split(parent, children, parent.group.members().has_subset(start, stride, size),
                 mix(mix(start, stride), size));
}

ROUTINE(int, shmem_team_split_2d, shmem_team_t parent_team, int xrange, const shmem_team_config_t* xaxis_config,
        long xaxis_mask, shmem_team_t* xaxis_team, const shmem_team_config_t* yaxis_config, long yaxis_mask,
        shmem_team_t* yaxis_team) {
    const Call call(HERE, Call::synchronizes);
    clear_handle(xaxis_team);
    clear_handle(yaxis_team);
    if (!call || parent_team == SHMEM_TEAM_INVALID) return 1;
    Team& parent = team_of(parent_team);
    const int size = parent.group.size();
    const int width = std::clamp(xrange, 1, size);
    const int x = parent.group.rank() % width;
    const int row_start = parent.group.rank() - x;
    const std::array children = {
        Child{row_start, 1, std::min(width, size - row_start), xaxis_config, xaxis_mask, xaxis_team},
        Child{x, width, (size - x + width - 1) / width, yaxis_config, yaxis_mask, yaxis_team},
    };
    return split(parent, children, xrange > 0, width);
}

// It needs no meeting: the members' slots stay in the host's table until the last of them has let go.
ROUTINE(void, shmem_team_destroy, shmem_team_t team) {
    const Call call(HERE, Call::releases);
    if (!call || team == SHMEM_TEAM_INVALID) return;
    if (team == SHMEM_TEAM_WORLD || team == SHMEM_TEAM_SHARED)
        fail("a predefined team cannot be destroyed; destroy only teams that a split made");
    check_collective_is_allowed();
    team_of(team).queues.await_all(runtime().fabric.background());
    for (shmem_ctx_t context : team_of(team).contexts()) destroy_context(context);
    runtime().teams.remove(team);
}

ROUTINE(int, shmem_ctx_create, long options, shmem_ctx_t* ctx) {
    const Call call(HERE);
    return create_context(SHMEM_TEAM_WORLD, options, ctx);
}

ROUTINE(int, shmem_team_create_ctx, shmem_team_t team, long options, shmem_ctx_t* ctx) {
    const Call call(HERE);
    return create_context(team, options, ctx);
}

ROUTINE(void, shmem_ctx_destroy, shmem_ctx_t ctx) {
    const Call call(HERE, Call::releases);
    if (!call || ctx == SHMEM_CTX_INVALID) return;
    if (ctx == SHMEM_CTX_DEFAULT)
        fail("SHMEM_CTX_DEFAULT cannot be destroyed; destroy only contexts that the program created");
    context_of(ctx);
    destroy_context(ctx);
}

ROUTINE(int, shmem_ctx_get_team, shmem_ctx_t ctx, shmem_team_t* team) {
    const Call call(HERE, Call::query);
    clear_handle(team);
    if (ctx == SHMEM_CTX_INVALID) return 1;
    *team = context_of(ctx).team;
    return 0;
}

ROUTINE(void, shmem_ctx_session_start, shmem_ctx_t ctx, long options, const shmem_ctx_session_config_t* /*config*/,
        long /*config_mask*/) {
    const Call call(HERE, Call::synchronizes);
    if (!call || ctx == SHMEM_CTX_INVALID) return;
    spml::Context& operations = context_of(ctx).operations;
    if ((options & SHMEM_CTX_SESSION_BATCH) != 0) operations.set_batch_session(true);
}

ROUTINE(void, shmem_ctx_session_stop, shmem_ctx_t ctx) {
    const Call call(HERE, Call::synchronizes);
    if (!call || ctx == SHMEM_CTX_INVALID) return;
    spml::Context& operations = context_of(ctx).operations;
    operations.set_batch_session(false);
    operations.send_now();
}
