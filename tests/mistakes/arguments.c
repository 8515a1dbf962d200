/* Mistakes that one PE can see in its own call. */
#include <stdint.h>

#include "scenario.h"

static long word, words[8], lock;
static uint64_t signal_word;
static long sync_array[SHMEM_SYNC_SIZE];

static shmem_team_t copy_of_world(void) {
    shmem_team_t team;
    CHECK(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, npes, NULL, 0, &team) == 0);
    return team;
}

static shmem_ctx_t dead_context(void) {
    shmem_ctx_t context;
    CHECK(shmem_ctx_create(0, &context) == 0);
    shmem_ctx_destroy(context);
    return context;
}

static shmem_team_t dead_team(void) {
    shmem_team_t team = copy_of_world();
    shmem_team_destroy(team);
    return team;
}

static char* told_block(size_t offset) {
    char* address = (char*)shmem_calloc(1, 256) + offset;
    TELL_ADDRESS(address);
    return address;
}

SCENARIO(pe_too_high) { PE_1(shmem_long_p(&word, 1, npes)); }
SCENARIO(pe_negative) { PE_1(shmem_getmem(words, words, 8, -7)); }
SCENARIO(pe_of_atomic) { PE_1(shmem_long_atomic_fetch_add(&word, 1, 1000000)); }
SCENARIO(pe_of_old_name) { PE_1(shmem_long_fadd(&word, 1, 77)); }
SCENARIO(pe_of_generic) { PE_1(shmem_put_nbi(words, words, 2, 77)); }
SCENARIO(pe_everywhere) { EVERY_PE(shmem_long_p(&word, 1, npes)); }

SCENARIO(pe_outside_team) {
    shmem_team_t pair;
    shmem_ctx_t context;
    CHECK(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, 2, NULL, 0, &pair) == 0);
    if (me == 1) CHECK(shmem_team_create_ctx(pair, 0, &context) == 0);
    PE_1(shmem_ctx_long_p(context, &word, 1, 2));
}

SCENARIO(stack_address) {
    long local = 0;
    TELL_ADDRESS(&local);
    PE_1(shmem_long_put(&local, &word, 1, 0));
}

SCENARIO(malloc_address) {
    long* block = malloc(sizeof *block);
    TELL_ADDRESS(block);
    PE_1(shmem_long_g(block, 0));
    free(block);
}

SCENARIO(null_address) { PE_1(shmem_long_atomic_inc(NULL, 0)); }

SCENARIO(stack_signal) {
    uint64_t local = 0;
    TELL_ADDRESS(&local);
    PE_1(shmem_putmem_signal(words, words, 8, &local, 1, SHMEM_SIGNAL_SET, 0));
}

SCENARIO(stack_lock) {
    long local = 0;
    TELL_ADDRESS(&local);
    PE_1(shmem_set_lock(&local));
}

SCENARIO(past_the_globals) {
    TELL_ADDRESS(words);
    PE_1(shmem_putmem(words, words, 4000000000, 0));
}

SCENARIO(count_that_overflows) { PE_1(shmem_long_put(words, words, SIZE_MAX / 8 + 2, 0)); }
SCENARIO(stride_past_the_globals) { PE_1(shmem_long_iput(words, words, 1000000000, 1, 4, 0)); }

SCENARIO_BEFORE_INIT(put_before_init) { shmem_long_p(&word, 1, 0); }
SCENARIO_BEFORE_INIT(malloc_before_init) { shmem_malloc(8); }
SCENARIO_BEFORE_INIT(barrier_before_init) { shmem_barrier_all(); }

SCENARIO(put_after_finalize) {
    shmem_finalize();
    PE_1(shmem_long_p(&word, 1, 0));
}

SCENARIO(barrier_after_finalize) {
    shmem_finalize();
    PE_1(shmem_barrier_all());
}

SCENARIO(free_of_a_global) {
    TELL_ADDRESS(words);
    EVERY_PE(shmem_free(words));
}

SCENARIO(free_inside_a_block) {
    char* inside = told_block(64);
    EVERY_PE(shmem_free(inside));
}

SCENARIO(free_twice) {
    char* block = told_block(0);
    shmem_free(block);
    EVERY_PE(shmem_free(block));
}

SCENARIO(realloc_after_free) {
    char* block = told_block(0);
    shmem_free(block);
    EVERY_PE(shmem_realloc(block, 512));
}

SCENARIO(odd_alignment) { EVERY_PE(shmem_align(48, 64)); }

SCENARIO(misaligned_atomic) {
    void* odd = told_block(4);
    PE_1(shmem_long_atomic_add(odd, 1, 0));
}

SCENARIO(misaligned_fetch) {
    void* odd = told_block(2);
    PE_1(shmem_int_atomic_compare_swap(odd, 0, 1, 0));
}

SCENARIO(misaligned_signal) {
    void* odd = told_block(4);
    PE_1(shmem_putmem_signal(words, words, 8, odd, 1, SHMEM_SIGNAL_ADD, 0));
}

SCENARIO(destroyed_context) {
    shmem_ctx_t context = dead_context();
    PE_1(shmem_ctx_long_p(context, &word, 1, 0));
}

SCENARIO(destroyed_context_with_successor) {
    shmem_ctx_t context = dead_context(), successor;
    CHECK(shmem_ctx_create(0, &successor) == 0);
    PE_1(shmem_ctx_quiet(context));
    shmem_ctx_destroy(successor);
}

SCENARIO(context_destroyed_twice) {
    shmem_ctx_t context = dead_context();
    PE_1(shmem_ctx_destroy(context));
}

SCENARIO(context_of_destroyed_team) {
    shmem_team_t team = copy_of_world();
    shmem_ctx_t context;
    CHECK(shmem_team_create_ctx(team, 0, &context) == 0);
    shmem_team_destroy(team);
    PE_1(shmem_ctx_long_atomic_inc(context, &word, 0));
}

SCENARIO(invalid_context) { PE_1(shmem_ctx_long_p(SHMEM_CTX_INVALID, &word, 1, 0)); }

SCENARIO(destroyed_team) {
    shmem_team_t team = dead_team();
    PE_1(shmem_team_sync(team));
}

SCENARIO(team_destroyed_twice) {
    shmem_team_t team = dead_team();
    PE_1(shmem_team_destroy(team));
}

SCENARIO(invalid_team) { PE_1(shmem_long_sum_reduce(SHMEM_TEAM_INVALID, &word, &word, 1)); }
SCENARIO(world_destroyed) { PE_1(shmem_team_destroy(SHMEM_TEAM_WORLD)); }

SCENARIO(lock_not_held) {
    TELL_ADDRESS(&lock);
    PE_1(shmem_clear_lock(&lock));
}

SCENARIO(lock_of_another_pe) {
    TELL_ADDRESS(&lock);
    if (me == 2) shmem_set_lock(&lock);
    shmem_barrier_all();
    PE_1(shmem_clear_lock(&lock));
    shmem_barrier_all();
}

SCENARIO(lock_taken_twice) {
    TELL_ADDRESS(&lock);
    if (me == 1) shmem_set_lock(&lock);
    PE_1(shmem_set_lock(&lock));
}

SCENARIO(comparison_of_wait) { PE_1(shmem_long_wait_until(&word, 42, 0)); }
SCENARIO(comparison_of_test) { PE_1(shmem_long_test_any(words, 8, NULL, 42, 0)); }
SCENARIO(comparison_of_signal) { PE_1(shmem_signal_wait_until(&signal_word, 42, 0)); }
SCENARIO(signal_operation) { PE_1(shmem_putmem_signal(words, words, 8, &signal_word, 1, 42, 0)); }
SCENARIO(root_too_high) { EVERY_PE(shmem_long_broadcast(SHMEM_TEAM_WORLD, words, &word, 1, 77)); }
SCENARIO(root_of_active_set) { EVERY_PE(shmem_broadcast64(words, &word, 1, -7, 0, 0, npes, sync_array)); }
SCENARIO(active_set_too_large) { EVERY_PE(shmem_barrier(0, 0, 77, sync_array)); }
SCENARIO(not_in_active_set) { PE_1(shmem_barrier(0, 1, 2, sync_array)); }
