// Atomics. A PE alone uses its right neighbour's cells, so every result is known. Each cell lies between two guards.
#pragma once

#include "expand.h"

enum { CELL_AREA = 64, GUARD = 0x5a };

static unsigned char* cell_area;

// The cell's owner sees the last value, and nothing else changed.
static void check_cell(const void* expected, size_t width) {
    complete_everywhere();
    CHECK(memcmp(cell_area + width, expected, width) == 0);
    memset(cell_area + width, GUARD, width);
    CHECK(all_bytes_are(cell_area, CELL_AREA, GUARD));
    shmem_sync_all();
}

// Needs the type's full width, differs between PEs, and is exact as a float too.
#define START(T, PE) ((T)((T)-4096 + 256 * (PE)))

#define SEQUENCE(T, STEPS, LAST)                \
    {                                           \
        T* const cell = (T*)cell_area + 1;      \
        const T start = START(T, me);           \
        const T last = START(T, left) + (LAST); \
        T got = 0;                              \
        STEPS check_cell(&last, sizeof last);   \
    }
#define DONE(CALL) (CALL, complete());
#define RETURNS(CALL, OFFSET) \
    got = CALL;               \
    CHECK(got == start + (OFFSET));
#define DELIVERS(CALL, OFFSET) \
    got = 0;                   \
    DONE(CALL) CHECK(got == start + (OFFSET));

#define EXTENDED_STEPS(F, N, T)                               \
    DONE(F(N, atomic_set, cell, start))                       \
    RETURNS(F(N, atomic_swap, cell, start + 1), 0)            \
    RETURNS(F(N, atomic_fetch, (const T*)cell), 1)            \
    DELIVERS(F(N, atomic_swap_nbi, &got, cell, start + 2), 1) \
    DELIVERS(F(N, atomic_fetch_nbi, &got, cell), 2)

#define STANDARD_STEPS(F, N, T)                                                  \
    DONE(F(N, atomic_set, cell, start))                                          \
    RETURNS(F(N, atomic_compare_swap, cell, start + 9, 5), 0)                    \
    RETURNS(F(N, atomic_compare_swap, cell, start, start + 1), 0)                \
    DELIVERS(F(N, atomic_compare_swap_nbi, &got, cell, start, 5), 1)             \
    DELIVERS(F(N, atomic_compare_swap_nbi, &got, cell, start + 1, start + 2), 1) \
    DONE(F(N, atomic_inc, cell))                                                 \
    RETURNS(F(N, atomic_fetch_inc, cell), 3)                                     \
    DELIVERS(F(N, atomic_fetch_inc_nbi, &got, cell), 4)                          \
    DONE(F(N, atomic_add, cell, 10))                                             \
    RETURNS(F(N, atomic_fetch_add, cell, (T)-3), 15)                             \
    DELIVERS(F(N, atomic_fetch_add_nbi, &got, cell, 20), 12)

// Every operand meets both set and clear bits, so that no operation can pass for another.
#define BITWISE_STEPS(F, N, T)                                       \
    DONE(F(N, atomic_set, cell, start + 0x01))                       \
    DONE(F(N, atomic_or, cell, 0x03))                                \
    RETURNS(F(N, atomic_fetch_or, cell, 0x0e), 0x03)                 \
    DELIVERS(F(N, atomic_fetch_or_nbi, &got, cell, 0x38), 0x0f)      \
    DONE(F(N, atomic_and, cell, ~(T)0x41))                           \
    RETURNS(F(N, atomic_fetch_and, cell, ~(T)0x03), 0x3e)            \
    DELIVERS(F(N, atomic_fetch_and_nbi, &got, cell, ~(T)0x06), 0x3c) \
    DONE(F(N, atomic_xor, cell, 0x09))                               \
    RETURNS(F(N, atomic_fetch_xor, cell, 0x12), 0x31)                \
    DELIVERS(F(N, atomic_fetch_xor_nbi, &got, cell, 0x24), 0x23)

#define OLD_EXTENDED_STEPS(F, N, T)         \
    DONE(F(N, set, cell, start))            \
    RETURNS(F(N, swap, cell, start + 1), 0) \
    RETURNS(F(N, fetch, (const T*)cell), 1)

#define OLD_STEPS(F, N, T)                          \
    DONE(F(N, set, cell, start))                    \
    RETURNS(F(N, cswap, cell, start + 9, 5), 0)     \
    RETURNS(F(N, cswap, cell, start, start + 1), 0) \
    DONE(F(N, inc, cell))                           \
    RETURNS(F(N, finc, cell), 2)                    \
    DONE(F(N, add, cell, 10))                       \
    RETURNS(F(N, fadd, cell, 20), 13)

#define IN_BOTH_CONTEXTS(STEPS, N, T, LAST) \
    SEQUENCE(T, STEPS(AT_RIGHT, N, T), LAST) SEQUENCE(T, STEPS(CTX_AT_RIGHT, N, T), LAST)
#define EXTENDED(N, T) IN_BOTH_CONTEXTS(EXTENDED_STEPS, N, T, 2)
#define STANDARD(N, T) IN_BOTH_CONTEXTS(STANDARD_STEPS, N, T, 32)
#define BITWISE(N, T) IN_BOTH_CONTEXTS(BITWISE_STEPS, N, T, 0x07)
#define OLD_EXTENDED(N, T) SEQUENCE(T, OLD_EXTENDED_STEPS(AT_RIGHT, N, T), 1)
#define OLD(N, T) SEQUENCE(T, OLD_STEPS(AT_RIGHT, N, T), 33)

static void test_atomics(void) {
    cell_area = (unsigned char*)symmetric_zeros(CELL_AREA);
    memset(cell_area, GUARD, CELL_AREA);
    shmem_sync_all();
    FOR_TYPES(QUIETUS_EVERY_EXTENDED_AMO, EXTENDED)
    FOR_TYPES(QUIETUS_EVERY_AMO, STANDARD)
    FOR_TYPES(QUIETUS_EVERY_BITWISE_AMO, BITWISE)
    FOR_TYPES(QUIETUS_EVERY_EXTENDED_AMO, OLD_EXTENDED)
    FOR_TYPES(QUIETUS_EVERY_AMO, OLD)
}
