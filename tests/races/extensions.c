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
