// Random operations on a PE's own lanes, each applied to the model too.
#pragma once

#include "lanes.h"

// Most ranges start within a few cache lines of each other, so that operations often conflict.
static Range random_range(size_t bytes, size_t alignment) {
    const size_t room = lane_bytes - bytes + 1;
    const size_t offset = roll(roll(4) && room > 96 ? 96 : room);
    const int pe = roll(2) ? right : (int)roll(npes);
    return (Range){pe, (int)roll(SEGMENTS), offset - offset % alignment, bytes};
}

static size_t random_bytes(void) { return random_size(&dice, roll(3) ? 300 : lane_bytes); }

static void put(int context) {
    const Range range = random_range(random_bytes(), 1);
    const int pe = number_in(context, range.pe);
    order_before(context, range, WRITE, 1);
    fill_pattern(shadow_of(range), range.bytes, dice++);
    void* source = copy_of(shadow_of(range), range.bytes);
    if (roll(2)) {
        shmem_ctx_putmem_nbi(contexts[context], address_of(range), source, range.bytes, pe);
    } else {
        shmem_ctx_putmem(contexts[context], address_of(range), source, range.bytes, pe);
        memset(source, 0xee, range.bytes);
    }
    leave_open(context, range, WRITE, source, NULL);
}

static void get(int context) {
    const Range range = random_range(random_bytes(), 1);
    const int pe = number_in(context, range.pe);
    order_before(context, range, READ, 0);
    void* dest = memset(malloc(range.bytes + 1), 0xdd, range.bytes);
    if (roll(2)) {
        shmem_ctx_getmem_nbi(contexts[context], dest, address_of(range), range.bytes, pe);
        leave_open(context, range, READ, dest, copy_of(shadow_of(range), range.bytes));
    } else {
        shmem_ctx_getmem(contexts[context], dest, address_of(range), range.bytes, pe);
        CHECK(memcmp(dest, shadow_of(range), range.bytes) == 0);
        free(dest);
    }
}

static void single_element(int context) {
    const Range range = random_range(sizeof(long), sizeof(long));
    const int pe = number_in(context, range.pe), is_put = roll(3) != 0;
    long value = (long)mix(dice++);
    order_before(context, range, is_put ? WRITE : READ, is_put);
    if (is_put) {
        shmem_ctx_long_p(contexts[context], address_of(range), value, pe);
        memcpy(shadow_of(range), &value, sizeof value);
        leave_open(context, range, WRITE, NULL, NULL);
    } else {
        value = shmem_ctx_long_g(contexts[context], address_of(range), pe);
        CHECK(memcmp(&value, shadow_of(range), sizeof value) == 0);
    }
}

static void strided(int context) {
    const size_t width = sizeof(uint32_t);
    const size_t block = roll(2) ? 1 : 1 + random_size(&dice, 600);
    const size_t far = block + roll(4), near = block + roll(4);
    const size_t most = lane_bytes / width / far;
    const size_t blocks = 1 + random_size(&dice, most > 100 ? 99 : most - 1);
    const Range range = random_range(((blocks - 1) * far + block) * width, width);
    const int pe = number_in(context, range.pe), is_put = (int)roll(2);
    const size_t local_bytes = blocks * near * width;
    unsigned char* local = malloc(local_bytes);
    fill_pattern(local, local_bytes, dice++);
    unsigned char* expected = copy_of(local, local_bytes);

    order_before(context, range, is_put ? WRITE : READ, is_put);
    for (size_t i = 0; i < blocks; i++) {
        unsigned char* there = shadow_of(range) + i * far * width;
        unsigned char* here = expected + i * near * width;
        memcpy(is_put ? there : here, is_put ? here : there, block * width);
    }
    shmem_ctx_t ctx = contexts[context];
    if (is_put && block == 1) shmem_ctx_iput32(ctx, address_of(range), local, far, near, blocks, pe);
    if (is_put && block > 1) shmem_ctx_ibput32(ctx, address_of(range), local, far, near, block, blocks, pe);
    if (!is_put && block == 1) shmem_ctx_iget32(ctx, local, address_of(range), near, far, blocks, pe);
    if (!is_put && block > 1) shmem_ctx_ibget32(ctx, local, address_of(range), near, far, block, blocks, pe);
    CHECK(memcmp(local, expected, local_bytes) == 0);
    memset(local, 0xee, local_bytes);
    free(expected);
    if (is_put) leave_open(context, range, WRITE, local, NULL);
    if (!is_put) free(local);
}

enum { BLIND, FETCHING, FETCHING_LATER };

#define ATOMIC_CASE(N, INDEX, BLIND_NAME, FETCHING_NAME, RESULT)                                             \
    case INDEX:                                                                                              \
        if (form == BLIND) shmem_ctx_##N##_atomic_##BLIND_NAME(ctx, cell, value, pe);                        \
        if (form == FETCHING) *got = shmem_ctx_##N##_atomic_##FETCHING_NAME(ctx, cell, value, pe);           \
        if (form == FETCHING_LATER) shmem_ctx_##N##_atomic_##FETCHING_NAME##_nbi(ctx, got, cell, value, pe); \
        now = RESULT;                                                                                        \
        break;

#define DEFINE_ATOMIC(N, T)                                                                                         \
    static void atomic_##N(int context) {                                                                           \
        const Range range = random_range(sizeof(T), sizeof(T));                                                     \
        const int pe = number_in(context, range.pe), operation = (int)roll(7);                                      \
        const int form = operation < 5 ? (int)roll(3) : FETCHING + (int)roll(2);                                    \
        shmem_ctx_t ctx = contexts[context];                                                                        \
        T* const cell = address_of(range);                                                                          \
        T* const got = calloc(1, sizeof(T));                                                                        \
        T old, now;                                                                                                 \
        order_before(context, range, READ_AND_WRITE, form != FETCHING_LATER && operation != 6);                     \
        memcpy(&old, shadow_of(range), sizeof old);                                                                 \
        const T value = (T)mix(dice++), guess = old + (T)roll(2);                                                   \
        switch (operation) {                                                                                        \
            ATOMIC_CASE(N, 0, add, fetch_add, old + value)                                                          \
            ATOMIC_CASE(N, 1, and, fetch_and, (old & value))                                                        \
            ATOMIC_CASE(N, 2, or, fetch_or, old | value)                                                            \
            ATOMIC_CASE(N, 3, xor, fetch_xor, old ^ value)                                                          \
            ATOMIC_CASE(N, 4, set, swap, value)                                                                     \
            case 5:                                                                                                 \
                if (form == FETCHING) *got = shmem_ctx_##N##_atomic_compare_swap(ctx, cell, guess, value, pe);      \
                if (form != FETCHING) shmem_ctx_##N##_atomic_compare_swap_nbi(ctx, got, cell, guess, value, pe);    \
                now = guess == old ? value : old;                                                                   \
                break;                                                                                              \
            default:                                                                                                \
                if (form == FETCHING) *got = shmem_ctx_##N##_atomic_fetch(ctx, cell, pe);                           \
                if (form != FETCHING) shmem_ctx_##N##_atomic_fetch_nbi(ctx, got, cell, pe);                         \
                now = old;                                                                                          \
        }                                                                                                           \
        memcpy(shadow_of(range), &now, sizeof now);                                                                 \
        if (form == FETCHING) CHECK(*got == old);                                                                   \
        leave_open(context, range, READ_AND_WRITE, got, form == FETCHING_LATER ? copy_of(&old, sizeof old) : NULL); \
    }
DEFINE_ATOMIC(uint32, uint32_t)
DEFINE_ATOMIC(uint64, uint64_t)

static void random_operation(int context) {
    const size_t choice = roll(100);
    if (choice < 25) {
        put(context);
    } else if (choice < 40) {
        single_element(context);
    } else if (choice < 55) {
        get(context);
    } else if (choice < 63) {
        strided(context);
    } else if (choice < 93) {
        (choice % 2 ? atomic_uint32 : atomic_uint64)(context);
    } else if (choice < 98) {
        fence(context);
    } else {
        quiet(context, roll(2) ? (int)roll(npes) : -1);
    }
}
