// Waits and tests. Those that return nothing are shown to wait: PE 0 starts a relay that the others pass on.
#pragma once

#include "expand.h"

#define RELAY(N, WAIT, CELL)                    \
    if (me == 0) CALL(N, p, &(CELL), 5, right); \
    WAIT;                                       \
    CHECK((CELL) == 5);                         \
    if (me != 0) CALL(N, p, &(CELL), 5, right);

static int are_0_and_3(size_t count, size_t* indices) {
    const int matches = count == 2 && indices[0] + indices[1] == 3 && indices[0] * indices[1] == 0;
    indices[0] = indices[1] = 9;
    return matches;
}

// The mask hides element 1, which would satisfy most of these.
#define SEARCHES(N, VERB)                                                                          \
    CHECK(CALL(N, VERB##_any, values, 4, mask, SHMEM_CMP_EQ, 20) == 2);                            \
    CHECK(CALL(N, VERB##_any_vector, values, 4, mask, SHMEM_CMP_NE, others) == 2);                 \
    CHECK(are_0_and_3(CALL(N, VERB##_some, values, 4, indices, mask, SHMEM_CMP_NE, 20), indices)); \
    CHECK(are_0_and_3(CALL(N, VERB##_some_vector, values, 4, indices, mask, SHMEM_CMP_GE, others), indices));

#define DEFINE_WAITS(N, T)                                                                                \
    static void wait_##N(void) {                                                                          \
        static T values[4] = {10, 20, 20, 30}, all_ones = (T)-1, relayed[5] = {0, 5, 0, 6, 0};            \
        const T others[4] = {10, 19, 21, 30}, awaited[2] = {6, 5};                                        \
        const int mask[4] = {0, 1, 0, 0};                                                                 \
        size_t indices[4];                                                                                \
        CHECK(CALL(N, test, &all_ones, SHMEM_CMP_GT, 1) == ((T)-1 > 1));                                  \
        CHECK(CALL(N, test, &all_ones, SHMEM_CMP_LT, 1) == ((T)-1 < 1));                                  \
        CHECK(CALL(N, test, &all_ones, SHMEM_CMP_EQ, (T)((T)-1 - ((T)1 << (8 * sizeof(T) - 2)))) == 0);   \
        CHECK(CALL(N, test_all, values, 4, mask, SHMEM_CMP_LE, 30) == 1);                                 \
        CHECK(CALL(N, test_all, values, 4, mask, SHMEM_CMP_LT, 30) == 0);                                 \
        CHECK(CALL(N, test_all_vector, values, 4, mask, SHMEM_CMP_LE, others) == 1);                      \
        CHECK(CALL(N, test_all_vector, values, 4, NULL, SHMEM_CMP_LE, others) == 0);                      \
        SEARCHES(N, test)                                                                                 \
        SEARCHES(N, wait_until)                                                                           \
        RELAY(N, CALL(N, wait_until, &relayed[0], SHMEM_CMP_EQ, 5), relayed[0])                           \
        RELAY(N, CALL(N, wait_until_all, &relayed[1], 2, NULL, SHMEM_CMP_EQ, 5), relayed[2])              \
        RELAY(N, CALL(N, wait_until_all_vector, &relayed[3], 2, NULL, SHMEM_CMP_EQ, awaited), relayed[4]) \
    }
FOR_TYPES(QUIETUS_EVERY_SYNC, DEFINE_WAITS)

#define RUN_WAITS(N, T) wait_##N();
#define OLD_WAIT(N, T)                             \
    {                                              \
        static T cell = 3;                         \
        RELAY(N, shmem_##N##_wait(&cell, 3), cell) \
    }

static void test_waits(void) {
    static long cells[2];
    QUIETUS_SYNC_TYPES(RUN_WAITS)
    FOR_TYPES(QUIETUS_OLD_INTEGERS, OLD_WAIT)
    RELAY(long, shmem_wait(&cells[0], 0), cells[0])
    RELAY(long, (shmem_wait_until)(&cells[1], SHMEM_CMP_GT, 4), cells[1])
}
