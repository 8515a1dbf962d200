// The extensions that are like the specification's own routines.
#include <numeric>

#include "races/routines/checks.h"
#include "races/rules/pending.h"

namespace quietus::races {
namespace {

struct Exchange {
    shmem_team_t team;
    const void* dest;
    const size_t* received;
    const void* source;
    const size_t* counts;
    size_t size;
};

int check_exchange(const Routine& routine, const Exchange& exchange, FunctionRef<int()> library) {
    const int members = routine ? routine.checker().handles.size_of(exchange.team) : 0;
    const auto sum = [&](const size_t* counts) {
        return counts == nullptr ? 0 : std::accumulate(counts, counts + members, size_t{0});
    };
    if (members != 0) {
        routine.thread().record(Extent::of(exchange.counts, members, sizeof(size_t)),
                                {.site = routine.site(), .traits = Access::local_buffer});
    }
    CheckedCollective check(routine, exchange.team,
                            {Buffering::each, exchange.dest, exchange.source, sum(exchange.counts), exchange.size});
    const int result = library();
    check.set_written(result == 0 ? sum(exchange.received) : 0);
    return result;
}

int start_collective(const Routine& routine, shmem_team_t team, const Buffering& buffering, const shmemx_req_h* request,
                     FunctionRef<int()> library) {
    const std::optional<Turn> turn = routine ? routine.checker().handles.next_nonblocking_turn(team) : std::nullopt;
    if (!turn) return library();
    PendingCollectives& pending = PendingCollectives::of_this_pe();
    const int pe = routine.checker().pe;
    const unsigned number = pending.begin(routine.thread(), routine.site(), *turn, buffering.read(turn->team, pe),
                                          buffering.written(turn->team, pe));
    const int result = library();
    pending.name(number, *request, team);
    return result;
}

int complete_collective(const Routine& routine, shmemx_req_h* request, int (*library)(shmemx_req_h*)) {
    shmemx_req_h handle = request == nullptr ? SHMEMX_REQ_INVALID : *request;
    const int result = library(request);
    if (routine && result == 0) PendingCollectives::of_this_pe().complete(routine.thread(), handle);
    return result;
}

// The block has the addresses of the largest count on every PE.
void* allocate_uneven(const Routine& routine, size_t size, const size_t* counts, FunctionRef<void*()> library) {
    imply_quiet(routine);
    void* const block = [&] {
        const CheckedCollective barrier(routine, SHMEM_TEAM_WORLD);
        return library();
    }();
    if (!routine || block == nullptr) return block;
    Checker& checker = routine.checker();
    checker.layout->add_block(block, *std::max_element(counts, counts + checker.pes) * size, routine.site());
    checker.file.zone(checker.pe).end_of_use = checker.layout->end_of_use();
    return block;
}

}  // namespace

#define CHECK_shmemx_atomic_add(...) UPDATE(__VA_ARGS__, value, pe)
#define CHECK_shmemx_atomic_fetch_add(...) FETCHING_UPDATE(__VA_ARGS__, value, pe)
#define CHECK_shmemx_atomic_fetch_add_nbi(...) NONBLOCKING_UPDATE(__VA_ARGS__, value, pe)
#define CHECK_shmemx_atomic_min CHECK_shmemx_atomic_add
#define CHECK_shmemx_atomic_max CHECK_shmemx_atomic_add
#define CHECK_shmemx_atomic_fetch_min CHECK_shmemx_atomic_fetch_add
#define CHECK_shmemx_atomic_fetch_max CHECK_shmemx_atomic_fetch_add
#define CHECK_shmemx_atomic_fetch_min_nbi CHECK_shmemx_atomic_fetch_add_nbi
#define CHECK_shmemx_atomic_fetch_max_nbi CHECK_shmemx_atomic_fetch_add_nbi

#define STARTED(SHAPE, COUNT, ROOT, ...)                                                                          \
    return start_collective(routine, team, {Buffering::SHAPE, dest, source, COUNT, SIZE_OF(dest), ROOT}, request, \
                            [&] { return library(team, dest, source, __VA_ARGS__, request); })
#define CHECK_shmemx_broadcast_nb(...) STARTED(broadcast, nelems, PE_root, nelems, PE_root)
#define CHECK_shmemx_fcollect_nb(...) STARTED(fcollect, nelems, 0, nelems)
#define CHECK_shmemx_alltoall_nb(...) STARTED(alltoall, nelems, 0, nelems)
#define CHECK_shmemx_sum_reduce_nb(...) STARTED(each, nreduce, 0, nreduce)
#define CHECK_shmemx_prod_reduce_nb CHECK_shmemx_sum_reduce_nb
#define CHECK_shmemx_min_reduce_nb CHECK_shmemx_sum_reduce_nb
#define CHECK_shmemx_max_reduce_nb CHECK_shmemx_sum_reduce_nb
#define CHECK_shmemx_and_reduce_nb CHECK_shmemx_sum_reduce_nb
#define CHECK_shmemx_or_reduce_nb CHECK_shmemx_sum_reduce_nb
#define CHECK_shmemx_xor_reduce_nb CHECK_shmemx_sum_reduce_nb

#define CHECK_shmemx_exchange(...)                                                        \
    return check_exchange(routine, {team, dest, received, source, counts, SIZE_OF(dest)}, \
                          [&] { return library(team, dest, capacity, received, source, counts); })

QUIETUS_EXTENSION_FAMILIES(TYPED_ROUTINE, QUIETUS_EVERY)
QUIETUS_X_MOVE_FAMILY(TYPED_ROUTINE, , mem, void)

ROUTINE(int, shmemx_alltoalls_items,
        (shmem_team_t team, void* dest, const void* source, ptrdiff_t dst, ptrdiff_t sst, size_t nelems, size_t size),
        const CheckedCollective check(routine, team, {Buffering::alltoall, dest, source, nelems, size, 0, dst, sst});
        return library(team, dest, source, dst, sst, nelems, size))
ROUTINE(void*, shmemx_calloc_uneven, (size_t count, size_t size, size_t alignment, size_t* counts),
        return allocate_uneven(routine, size, counts, [&] { return library(count, size, alignment, counts); }))

ROUTINE(int, shmemx_sync_nb, (shmem_team_t team, shmemx_req_h* request),
        return start_collective(routine, team, {}, request, [&] { return library(team, request); }))
ROUTINE(int, shmemx_req_test, (shmemx_req_h * request), return complete_collective(routine, request, library))
ROUTINE(int, shmemx_req_wait, (shmemx_req_h * request), return complete_collective(routine, request, library))
ORDERING_ROUTINES(shmemx, local_complete, local_completion)

}  // namespace quietus::races
