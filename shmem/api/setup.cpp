// Library setup, exit and query routines, and thread support.
#include "common/ending/failure.h"
#include "common/launch/member_tree.h"
#include "common/system/clock.h"
#include "shmem/api/routine.h"
#include "shmem/call/postponed.h"
#include "shmem/lifecycle/exit_handlers.h"
#include "shmem/lifecycle/startup.h"
#include "shmem/lifecycle/teardown.h"

using namespace quietus;

namespace {

// Threads are always safe. Only at the highest level are collectives on one active set told apart by their pSync.
constexpr int plain_thread_level = SHMEM_THREAD_SERIALIZED;

int own_pe(Site site) {
    const Call call(site, Call::query);
    return runtime().fabric.own_pe();
}

int job_size(Site site) {
    const Call call(site, Call::query);
    return runtime().fabric.size();
}

bool is_pe(int pe) { return pe >= 0 && pe < runtime().fabric.size(); }

void* pointer_to(const void* dest, int pe) {
    spml::Fabric& fabric = runtime().fabric;
    const std::optional<spml::Address> address = fabric.memory().own().find(dest, 1);
    if (address) return is_pe(pe) ? fabric.direct(pe, *address, 1) : nullptr;
    return pe == fabric.own_pe() && spml::is_program_constant(dest, 1) ? const_cast<void*>(dest) : nullptr;
}

void set_result(int* result, int value) {
    if (result == nullptr) fail("the pointer for the result is NULL; pass the address of an int");
    *result = value;
}

void require_thread_level(int requested) {
    if (requested < SHMEM_THREAD_SINGLE || requested > SHMEM_THREAD_MULTIPLE)
        fail("%d is not a thread level; pass one of the SHMEM_THREAD_ constants", requested);
}

void finalize(Site site) {
    Call call(site, Call::releases);
    if (!call) return;
    if (must_postpone() && finalize_or_postpone([=] { finalize(site); })) return;
    check_collective_is_allowed();
    Runtime& job = runtime();
    job.nonblocking.complete_all();
    if (--job.nesting == 0) return tear_down(Teardown::by_finalize, call);
    job.default_context.complete(spml::Switch::never);
    job.world.meet({Collective::barrier});
}

}  // namespace

ROUTINE(void, shmem_init, void) {
    const Call call(HERE, Call::any_time);
    initialize(plain_thread_level);
}

ROUTINE(int, shmem_init_thread, int requested, int* provided) {
    const Call call(HERE, Call::any_time);
    require_thread_level(requested);
    const int level = initialize(requested);
    if (provided != nullptr) *provided = level;
    return 0;
}

ROUTINE(int, shmemx_init_group, int pe, int npes, int (*allgather)(const void*, void*, size_t, void*), void* arg,
        int requested, int* provided) {
    const Call call(HERE, Call::any_time);
    check_collective_is_allowed();
    const Membership group{pe, npes, allgather, arg};
    const int level = initialize(requested, &group);
    require_thread_level(requested);  // only now can a mistake end the other members too
    if (provided != nullptr) *provided = level;
    return 0;
}

ROUTINE(void, start_pes, int /*npes*/) {
    const Call call(HERE, Call::any_time);
    if (phase() == Phase::running) return;
    initialize(plain_thread_level);
    register_start_pes_handler();
}

ROUTINE(void, shmem_finalize, void) { finalize(HERE); }

ROUTINE(void, shmem_global_exit, int status) {
    const bool inside_call = this_thread.call.name != nullptr;
    const Call call(HERE, phase() == Phase::before_init || phase() == Phase::forked ? Call::operation : Call::any_time);
    global_exit(status, inside_call);
}

ROUTINE(void, shmem_query_initialized, int* initialized) {
    const Call call(HERE, Call::any_time);
    set_result(initialized, phase() == Phase::running);
}

ROUTINE(void, shmem_query_thread, int* provided) {
    const Call call(HERE, Call::query);
    set_result(provided, runtime().thread_level);
}

ROUTINE(int, shmem_my_pe, void) { return spml::direct_path.world.pes != 0 ? spml::direct_path.own_pe : own_pe(HERE); }
ROUTINE(int, _my_pe, void) { return spml::direct_path.world.pes != 0 ? spml::direct_path.own_pe : own_pe(HERE); }
ROUTINE(int, shmem_n_pes, void) {
    return spml::direct_path.world.pes != 0 ? spml::direct_path.world.pes : job_size(HERE);
}
ROUTINE(int, _num_pes, void) { return spml::direct_path.world.pes != 0 ? spml::direct_path.world.pes : job_size(HERE); }

ROUTINE(int, shmem_pe_accessible, int pe) {
    const Call call(HERE, Call::query);
    return is_pe(pe) && runtime().fabric.directory().runs_own_program(pe);
}

ROUTINE(int, shmem_addr_accessible, const void* addr, int pe) {
    const Call call(HERE, Call::query, -1, 0, addr);
    if (!is_pe(pe)) return 0;
    spml::Fabric& fabric = runtime().fabric;
    const std::optional<spml::Address> address = fabric.memory().own().find(addr, 1);
    if (address && address->segment() == spml::heap_segment) return 1;
    return (address || spml::is_program_constant(addr, 1)) && fabric.directory().runs_own_program(pe);
}

ROUTINE(void*, shmem_ptr, const void* dest, int pe) {
    if (char* remote = nullptr; reach<1>(DefaultContext(), pe, dest, 1, remote)) return remote;
    const Call call(HERE, Call::query, -1, 0, dest);
    return pointer_to(dest, pe);
}

ROUTINE(void*, shmem_team_ptr, shmem_team_t team, const void* dest, int pe) {
    const Call call(HERE, Call::query, -1, 0, dest);
    if (team == SHMEM_TEAM_INVALID) return nullptr;
    const Members& members = team_of(team).group.members();
    return pe >= 0 && pe < members.size ? pointer_to(dest, members.pe(pe)) : nullptr;
}

ROUTINE(void, shmem_info_get_version, int* major, int* minor) {
    const Call call(HERE, Call::any_time);
    set_result(major, SHMEM_MAJOR_VERSION);
    set_result(minor, SHMEM_MINOR_VERSION);
}

ROUTINE(void, shmem_info_get_name, char* name) {
    const Call call(HERE, Call::any_time);
    if (name == nullptr) fail_on_null_buffer(SHMEM_MAX_NAME_LEN);
    std::memcpy(name, SHMEM_VENDOR_STRING, sizeof SHMEM_VENDOR_STRING);
}

ROUTINE(double, shmemx_wtime, void) { return static_cast<double>(now()) / static_cast<double>(second); }

// Caches have long been coherent.
#define NOTHING_TO_DO(NAME, ...) \
    ROUTINE(void, NAME, __VA_ARGS__) { const Call call(HERE, Call::any_time); }
NOTHING_TO_DO(shmem_clear_cache_inv, void)
NOTHING_TO_DO(shmem_set_cache_inv, void)
NOTHING_TO_DO(shmem_udcflush, void)
NOTHING_TO_DO(shmem_clear_cache_line_inv, void*)
NOTHING_TO_DO(shmem_set_cache_line_inv, void*)
NOTHING_TO_DO(shmem_udcflush_line, void*)
