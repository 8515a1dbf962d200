/* The OpenSHMEM half of loader.c. Each function gets a global of the executable. */
#include "cases.h"

static void exchange(long* global) {
    long* block = shmem_calloc(1, sizeof *block);
    long before = *global;
    shmem_barrier_all();
    shmem_long_atomic_inc(block, next_pe());
    shmem_long_atomic_inc(global, next_pe());
    shmem_barrier_all();
    CHECK(*block == 1 && *global == before + 1);
    say_done(0);
}

void finalizes(long* global) { init(), exchange(global), shmem_finalize(); }
void stays_open(long* global) { init(), exchange(global); }
void legacy(long* global) { legacy_init(), exchange(global); }
