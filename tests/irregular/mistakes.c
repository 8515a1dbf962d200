/* Wrong uses of shmemx_forall and of remote calls. */
#include <shmemx.h>
#include <stdint.h>

#include "../mistakes/scenario.h"

static long flag, lock;
static void (*action)(void);

/* The first iteration waits, so the second has a stack of its own on every path. */
static void act_in_second(size_t i, void* unused) {
    (void)unused;
    if (i == 0) shmem_long_wait_until(&flag, SHMEM_CMP_EQ, 1);
    if (i == 1) action(), flag = 1;
}

static void act_at_once(size_t i, void* unused) { act_in_second(i + 1, unused); }

static void in_iteration(void (*chosen)(void)) {
    action = chosen;
    PE_1(shmemx_forall(2, act_in_second, NULL));
}

static void act_in_handler(const void* data, size_t bytes, int from, void* unused) {
    (void)data, (void)bytes, (void)from, (void)unused;
    if (action) action();
}

static void in_handler(void (*chosen)(void)) {
    action = chosen;
    const shmemx_handler_t handler = shmemx_register(act_in_handler, NULL);
    if (me == 0) shmemx_call(handler, NULL, 0, 1);
    shmemx_drain();
}

static void allocate(void) { shmem_malloc(8); }
static void reduce(void) { shmem_long_sum_reduce(SHMEM_TEAM_WORLD, &flag, &lock, 1); }
static void register_another(void) { shmemx_register(act_in_handler, NULL); }
static void split(void) { shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, 1, NULL, 0, &(shmem_team_t){0}); }

SCENARIO(barrier_in_iteration) { in_iteration(shmem_barrier_all); }
SCENARIO(malloc_in_iteration) { in_iteration(allocate); }
SCENARIO(split_in_iteration) { in_iteration(split); }
SCENARIO(finalize_in_iteration) { in_iteration(shmem_finalize); }
SCENARIO(reduce_in_handler) { in_handler(reduce); }
SCENARIO(drain_in_handler) { in_handler(shmemx_drain); }
SCENARIO(register_in_handler) { in_handler(register_another); }

__attribute__((noinline)) static long descend(long depth) {
    volatile long frame[100] = {depth};
    return depth == 0 ? 0 : descend(depth - 1) + frame[depth % 100];
}

static void use_a_mebibyte(void) { descend((1 << 20) / 800); }
static void recurse_for_ever(void) { descend(-1); }

SCENARIO(deep_iteration) { in_iteration(use_a_mebibyte); }
SCENARIO(endless_recursion) {
    action = recurse_for_ever;
    PE_1(shmemx_forall(1, act_at_once, NULL));
}

static void crash(void) { *(volatile int*)(uintptr_t)(flag + 8) = 1; }
SCENARIO(crash_in_iteration) { in_iteration(crash); }

static void lock_twice(void) { shmem_set_lock(&lock), shmem_set_lock(&lock); }
SCENARIO(lock_twice_in_iteration) { in_iteration(lock_twice); }

static void wait_for_nobody(size_t i, void* unused) { act_in_second(i * 0, unused); }
SCENARIO(iterations_deadlock) { shmemx_forall(10, wait_for_nobody, NULL); }

SCENARIO(no_body) { PE_1(shmemx_forall(1, NULL, NULL)); }
SCENARIO(no_function) { shmemx_register(me == 1 ? NULL : act_in_handler, NULL); }
SCENARIO(nothing_registered) { PE_1(shmemx_call(0, NULL, 0, 0)); }

/* The right call first, so that the wrong one finds an outbox open. */
static void call_wrongly(int handler_offset, const void* data, size_t bytes, int pe) {
    const shmemx_handler_t handler = shmemx_register(act_in_handler, NULL);
    shmemx_call(handler, &flag, sizeof flag, 0);
    PE_1(shmemx_call(handler + handler_offset, data, bytes, pe));
    shmemx_drain();
}

SCENARIO(unknown_handler) { call_wrongly(1, &flag, sizeof flag, 0); }
SCENARIO(no_data) { call_wrongly(0, NULL, sizeof flag, 0); }
SCENARIO(too_much_data) { call_wrongly(0, &flag, SHMEMX_CALL_MAX_BYTES + 1, 0); }
SCENARIO(no_such_pe) { call_wrongly(0, &flag, sizeof flag, npes); }

SCENARIO(empty_items) { shmemx_register_items(me == 1 ? 0 : 8, act_in_handler, NULL); }
SCENARIO(items_of_two_sizes) { shmemx_register_items(8 + me, act_in_handler, NULL); }
SCENARIO(item_of_another_size) {
    const shmemx_handler_t handler = shmemx_register_items(sizeof flag, act_in_handler, NULL);
    shmemx_call(handler, &flag, sizeof flag, 0);
    PE_1(shmemx_call(handler, &flag, 4, 0));
    shmemx_drain();
}

SCENARIO(calls_left) {
    const shmemx_handler_t handler = shmemx_register(act_in_handler, NULL);
    for (int i = 0; i < 3 && me == 0; i++) shmemx_call(handler, NULL, 0, 1);
}

SCENARIO(drain_meets_barrier) { me == 0 ? shmemx_drain() : shmem_barrier_all(); }

SCENARIO(target_never_polls) {
    const shmemx_handler_t handler = shmemx_register(act_in_handler, NULL);
    while (me == 0) shmemx_call(handler, &flag, sizeof flag, 1);
    shmem_barrier_all();
}
