// The routines of shmemx.h.
#include "pairs.h"

long x, y, table[64], source[8], dest[32];

// Each pair's functions follow it, so that their marks count for it.
static void fetch_and_put(size_t i, void* unused);
PAIR(iterations_are_checked) {
    if (me == 0) shmemx_forall(64, fetch_and_put, NULL);
}
static void fetch_and_put(size_t i, void* unused) {
    (void)unused;
    shmem_long_p(&table[right ? i : i / 2], shmem_long_g(&x, 2), 1);  // races
}

static void fetch_and_store(size_t i, void* unused);
PAIR(forall_orders_its_iterations_before_what_follows) {
    if (me == 0) shmemx_forall(64, fetch_and_store, NULL);
    if (right) shmem_sync_all();
    if (me == 1) USE(shmem_long_g(&table[40], 0));  // races
}
static void fetch_and_store(size_t i, void* unused) {
    (void)unused;
    table[i] = shmem_long_g(&x, 2);  // races
}

static void read_x(const void* data, size_t bytes, int from, void* unused);
// says: shmemx_call at
PAIR(handler_follows_its_call) {
    const shmemx_handler_t handler = shmemx_register(read_x, NULL);
    if (me == 0) {
        y = 1;
        shmem_long_p(&x, 1, 1);  // races
        if (right) shmem_quiet();
        shmemx_call(handler, NULL, 0, 1);
    }
    shmemx_drain();
}
static void read_x(const void* data, size_t bytes, int from, void* unused) {
    (void)data, (void)bytes, (void)unused;
    USE(shmem_long_g(&y, from));
    USE(x);  // races
}

static void look_at_y(const void* data, size_t bytes, int from, void* unused);
// says: does not order remote calls; call shmem_quiet instead
PAIR(fence_does_not_hold_back_a_call) {
    const shmemx_handler_t handler = shmemx_register(look_at_y, NULL);
    if (me == 0) {
        shmem_long_p(&y, 1, 1);  // races
        right ? shmem_quiet() : shmem_fence();
        shmemx_call(handler, NULL, 0, 1);
    }
    shmemx_drain();
}
static void look_at_y(const void* data, size_t bytes, int from, void* unused) {
    (void)data, (void)bytes, (void)from, (void)unused;
    USE(y);  // races
}

static void read_cells(const void* items, size_t count, int from, void* unused);
PAIR(items_are_handled_after_what_was_complete) {
    const shmemx_handler_t handler = shmemx_register_items(sizeof(int), read_cells, NULL);
    if (me == 0) shmem_long_put(table, source, 8, 1);  // races
    if (right) shmem_quiet();
    for (int cell = 0; cell < 8 && me == 0; cell++) shmemx_call(handler, &cell, sizeof cell, 1);
    shmemx_drain();
}
static void read_cells(const void* items, size_t count, int from, void* unused) {
    (void)from, (void)unused;
    for (size_t k = 0; k < count; k++) USE(table[((const int*)items)[k]]);  // races
}

static void take_ticket_and_put(size_t i, void* next);
PAIR(iterations_switch_on_one_host_too) {
    if (me == 0) shmemx_forall(64, take_ticket_and_put, &(long){0});
}
static void take_ticket_and_put(size_t i, void* next) {
    const long ticket = *(long*)next;
    if (!right) USE(shmem_long_g(&x, 2));
    *(long*)next = ticket + 1;
    shmem_long_p(&table[ticket], (long)i, 1);  // races
}

static void write_x(const void* data, size_t bytes, int from, void* unused);
PAIR(drain_orders_handlers_before_what_follows) {
    const shmemx_handler_t handler = shmemx_register(write_x, NULL);
    if (me == 0) shmemx_call(handler, NULL, 0, 1);
    if (right) shmemx_drain();
    if (me == 2) USE(shmem_long_g(&x, 1));  // races
    if (!right) shmemx_drain();
}
static void write_x(const void* data, size_t bytes, int from, void* unused) {
    (void)data, (void)bytes, (void)unused;
    x = from;  // races
}

PAIR(exchange_writes_what_it_receives) {
    const size_t counts[4] = {1, 2, 1, 0};
    size_t received[4];
    shmemx_long_exchange(SHMEM_TEAM_WORLD, dest, 32, received, source, counts);  // races
    if (me == 0) USE(shmem_long_g(&dest[right ? 8 : 7], 1));                     // races
}

PAIR(exchange_reads_what_it_sends) {
    const size_t counts[4] = {1, 2, 1, 0};
    size_t received[4];
    if (me == 0) shmem_long_p(&source[right ? 4 : 3], 1, 1);                     // races
    shmemx_long_exchange(SHMEM_TEAM_WORLD, dest, 32, received, source, counts);  // races
}

// says: call shmemx_req_wait first
PAIR(nonblocking_collective_holds_its_dest) {
    shmemx_req_h request;
    shmemx_long_sum_reduce_nb(SHMEM_TEAM_WORLD, dest, source, 8, &request);  // races
    if (right) shmemx_req_wait(&request);
    if (me == 0) USE(dest[3]);  // races
    shmemx_req_wait(&request);
}

PAIR(nonblocking_collectives_complete_one_by_one) {
    shmemx_req_h first, second;
    shmemx_long_broadcast_nb(SHMEM_TEAM_WORLD, table, source, 4, 0, &first);  // races
    shmemx_long_fcollect_nb(SHMEM_TEAM_WORLD, dest, &x, 1, &second);
    while (shmemx_req_test(right ? &first : &second) != 0) continue;
    if (me == 0) source[1] = 1;  // races
    shmemx_req_wait(right ? &second : &first);
}

PAIR(nonblocking_sync_orders_what_precedes_its_start) {
    shmemx_req_h request;
    if (right) x = 1;
    shmemx_sync_nb(SHMEM_TEAM_WORLD, &request);
    if (!right) x = 2;  // races
    shmemx_req_wait(&request);
    if (me == 0) USE(shmem_long_g(&x, 1));  // races
}

PAIR(destroying_a_team_completes_its_collectives) {
    shmem_team_t team;
    shmemx_req_h request;
    shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, 4, NULL, 0, &team);
    shmemx_long_alltoall_nb(team, dest, source, 2, &request);  // races
    if (right) shmem_team_destroy(team);
    if (me == 0) USE(dest[7]);  // races
    shmemx_req_wait(&request);
}

PAIR(local_completion_frees_the_source) {
    if (me != 0) return;
    shmem_long_put_nbi(dest, source, 8, 1);  // races
    if (right) shmemx_local_complete();
    source[2] = 1;  // races
}

PAIR(local_completion_delivers_nothing) {
    if (me == 0) shmem_long_put_nbi(dest, source, 8, 1);  // races
    right ? shmem_quiet() : shmemx_local_complete();
    shmem_sync_all();
    if (me == 1) USE(dest[2]);  // races
}

PAIR(minimum_is_an_atomic) {
    if (me == 0) shmemx_long_atomic_min(&x, -1, 2);  // races
    if (me == 1 && right) USE(shmemx_long_atomic_fetch_max(&x, 5, 2));
    if (me == 1 && !right) USE(shmem_long_g(&x, 2));  // races
}
