// What the collective routines have in common: their two forms, and the checks of their buffers.
#pragma once

#include "common/ending/failure.h"
#include "shmem/api/routine.h"
#include "shmem/collectives/algorithms.h"
#include "spml/remote_calls.h"

// The last parameters of the active-set forms but for pSync, and the argument that stands for them all.
#define SET_PARAMETERS int PE_start, int logPE_stride, int PE_size
#define THE_SET (quietus::ActiveSet{PE_start, logPE_stride, PE_size, pSync})
#define THE_REQUEST (quietus::Nonblocking{team, request})

namespace quietus {

// In place of a team: the collective is only started, and this is where its handle goes.
struct Nonblocking {
    shmem_team_t team;
    shmemx_req_h* request;
};

inline Group& group_of(shmem_team_t team) { return check_collective_is_allowed(), team_of(team).group; }
inline Group& group_of(Nonblocking where) { return group_of(where.team); }
[[gnu::always_inline]] inline Group& group_of(const ActiveSet& set) {
    return check_collective_is_allowed(), runtime().active_sets.group_of(set);
}

template <class Where>
constexpr Form form_of = std::is_same_v<Where, ActiveSet> ? Form::on_active_set : Form::on_team;
template <>
inline constexpr Form form_of<Nonblocking> = Form::nonblocking;

template <class Where>
constexpr Signature signature_of(Collective kind, TypeName type = TypeName::of_mem, size_t bytes = 0) {
    return {.kind = kind, .form = form_of<Where>, .type = type, .bytes = bytes};
}

// Programs pass buffers that are not symmetric, and only SHMEM_CHECK minds. A large one is worth one more look: it must
// not run off the end of a segment.
[[gnu::always_inline]] inline void check_collective_buffer(const void* buffer, size_t bytes) {
    if (buffer == nullptr || bytes > Group::inline_capacity || runtime().settings.check) [[unlikely]] {
        examine_collective_buffer(buffer, bytes);
    }
}

// A collective that moves data has no meaning once the other PEs are gone.
[[gnu::always_inline]] inline void require_other_pes(const Call& call) {
    if (!call) fail("called after the PE was finalized at exit");
}

// For the collectives that are given the size of their elements.
inline Signature signature_of_items(Collective kind, size_t count, size_t size) {
    if (size == 0) fail("the size of an element is 0; pass its sizeof");
    return {.kind = kind, .root = static_cast<int32_t>(size), .bytes = size_of_array(count, size)};
}

// A collective runs a function of the program's, which only some members may be running.
template <class Function>
auto call_back(const char* what, const Function& function) {
    const Site call = this_thread.call;
    this_thread.callback = what;
    try {
        const auto result = function();
        this_thread.callback = nullptr;
        this_thread.call = call;
        return result;
    } catch (...) {
        spml::fail_on_exception();
    }
}

inline int start(Nonblocking where, const CollectiveArguments& arguments) {
    if (where.request == nullptr) fail_on_null_request();
    Team& team = team_of(where.team);
    *where.request = runtime().nonblocking.start(team.group, team.queues, arguments);
    return 0;
}

}  // namespace quietus
