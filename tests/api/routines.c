// Calls every routine that exists for many types, and checks its result.
// With -DGENERIC the same calls go through the generic names: C11's, or the overloads when compiled as C++.
#include "routines/atomics.h"
#include "routines/collectives.h"
#include "routines/transfers.h"
#include "routines/waits.h"

int main(void) {
    shmem_init();
    find_neighbours();
    CHECK(npes <= MOST_PES);
    team = reversed_world();
    CHECK(shmem_team_create_ctx(team, 0, &ctx) == 0);

    test_transfers();
    test_atomics();
    test_waits();
    test_collectives();

    shmem_finalize();
    return 0;
}
