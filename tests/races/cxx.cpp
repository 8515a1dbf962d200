// The classes and collectives of shmemx.hpp.
#include <functional>
#include <shmemx.hpp>

#include "pairs.h"

struct Point {
    int x, y, z;
};
Point point, points[8], turned[8];
long cells[4], word;

// says: shmem_putmem at
PAIR(any_type_is_checked_to_its_last_byte) {
    if (me == 0) shmem_p(&point, {1, 2, 3}, 1);  // races
    if (right) shmem_barrier_all();
    if (me == 1) USE(point.z);  // races
}

PAIR(array_is_checked_beyond_the_callers_size) {
    shmemx::array<long> array(me == 1 ? 100 : 1);
    if (me == 0) shmem_p(array.data() + 99, 1, 1);  // races
    if (right) shmem_barrier_all();
    if (me == 1) USE(array[99]);  // races
}

PAIR(reduce_orders_its_members) {
    if (me == 1) word = 1;  // races
    if (right) USE(shmemx::reduce(SHMEM_TEAM_WORLD, std::vector<long>(9000), std::plus<>()).data());
    if (me == 0) USE(shmem_g(&word, 1));  // races
}

// says: shmemx_reducemem at
PAIR(reduce_writes_its_dest) {
    shmemx::reduce(SHMEM_TEAM_WORLD, cells, cells, 4, std::plus<>());  // races
    if (right) shmem_sync_all();
    if (me == 0) USE(shmem_g(&cells[3], 1));  // races
}

// says: shmemx_exchange_parts at
PAIR(exchange_reads_its_parts) {
    static long parts[4][2];
    USE(shmemx::exchange(SHMEM_TEAM_WORLD, parts).data());  // races
    if (right) shmem_sync_all();
    if (me == 0) shmem_p(&parts[3][1], 1, 1);  // races
}

// says: shmemx_alltoalls_items at
PAIR(alltoalls_writes_every_other_element) {
    shmem_alltoalls(SHMEM_TEAM_WORLD, turned, points, 2, 1, 1);  // races
    if (me == 0) USE(shmem_g(&turned[right ? 5 : 6].z, 1));      // races
}

PAIR(destroying_a_handler_orders_its_calls) {
    shmemx::handler<long> store([](long item, int) { word = item; });  // races
    if (me == 0) store(1, 1);
    if (right) store = {};
    if (me == 2) USE(shmem_g(&word, 1));  // races
}
