// The extensions that are like the specification's own routines.
#include <numeric>

#include "races/routines/checks.h"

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

}  // namespace

#define CHECK_shmemx_exchange(...)                                                        \
    return check_exchange(routine, {team, dest, received, source, counts, SIZE_OF(dest)}, \
                          [&] { return library(team, dest, capacity, received, source, counts); })

QUIETUS_EXTENSION_FAMILIES(TYPED_ROUTINE, QUIETUS_EVERY)
QUIETUS_X_MOVE_FAMILY(TYPED_ROUTINE, , mem, void)

}  // namespace quietus::races
