// Collectives, for the meaning of each name and type; ../collectives.c varies sizes, buffers and members.
#pragma once

#include "expand.h"

enum { COUNT = 3, AREA_BYTES = MOST_PES * (COUNT + MOST_PES) * 3 * 16, UNTOUCHED = 0x33 };

static unsigned char *given, *taken;
static long psync[SHMEM_SYNC_SIZE];

// Members are numbered backwards in the team, and forwards in the active set.
static int on_team;
static int member(int rank) { return on_team ? reversed(rank) : rank; }

static void expect_elements(size_t to, int rank, size_t from, size_t count, size_t width) {
    static unsigned char theirs[AREA_BYTES];
    fill_pattern(theirs, (from + count) * width, member(rank));
    CHECK(memcmp(taken + to * width, theirs + from * width, count * width) == 0);
    memset(taken + to * width, UNTOUCHED, count * width);
}

static void expect_nothing_else(void) { CHECK(all_bytes_are(taken, AREA_BYTES, UNTOUCHED)); }

static void check_broadcast(size_t width) {
    if (on_team || me != npes - 1) expect_elements(0, npes - 1, 0, COUNT, width);
    expect_nothing_else();
}

// Each member gave COUNT elements, and `growth` more than the one before.
static void check_collect(size_t width, size_t growth) {
    size_t to = 0;
    for (int rank = 0; rank < npes; rank++) {
        expect_elements(to, rank, 0, COUNT + rank * growth, width);
        to += COUNT + rank * growth;
    }
    expect_nothing_else();
}

static void check_alltoall(size_t width, size_t dst, size_t sst) {
    for (int i = 0; i < npes * COUNT; i++) {
        expect_elements(i * dst, i / COUNT, (member(me) * COUNT + i % COUNT) * sst, 1, width);
    }
    expect_nothing_else();
}

#define TYPED_ON_TEAM(N, OP, ...) CHECK(CALL(N, OP, team, __VA_ARGS__) == 0)
#define BYTES_ON_TEAM(N, OP, ...) CHECK(shmem_##OP##mem(team, __VA_ARGS__) == 0)
#define SIZED_ON_SET(BITS, OP, ...) shmem_##OP##BITS(__VA_ARGS__, 0, 0, npes, psync)

#define EXCHANGES(F, N, T, WIDTH)                                 \
    F(N, broadcast, (T*)taken, (const T*)given, COUNT, npes - 1); \
    check_broadcast(WIDTH);                                       \
    F(N, collect, (T*)taken, (T*)given, COUNT + member(me));      \
    check_collect(WIDTH, 1);                                      \
    F(N, fcollect, (T*)taken, (T*)given, COUNT);                  \
    check_collect(WIDTH, 0);                                      \
    F(N, alltoall, (T*)taken, (T*)given, COUNT);                  \
    check_alltoall(WIDTH, 1, 1);                                  \
    F(N, alltoalls, (T*)taken, (T*)given, 2, 3, COUNT);           \
    check_alltoall(WIDTH, 2, 3);
#define TYPED_EXCHANGES(N, T) EXCHANGES(TYPED_ON_TEAM, N, T, sizeof(T))
#define SIZED_EXCHANGES(BITS) EXCHANGES(SIZED_ON_SET, BITS, void, (BITS) / 8)

// Operands of both signs tell signed from unsigned, and are small enough for every product to be exact.
static int small_number(int rank, int i) { return (rank * 3 + i * 2) % 5 - 2 + (rank == i); }
#define REAL(T, RANK, I) ((T)small_number(RANK, I))
#define RANDOM_BITS(T, RANK, I) ((T)(mix(COUNT * (RANK) + (I)) ^ mix(I)))
#define COMPLEX(T, RANK, I) ((T)complex_number(RANK, I))

static double _Complex complex_number(int rank, int i) {
    double _Complex number = small_number(rank, i);
    __imag__ number = 1 + rank % 2;
    return number;
}

#define AND(A, B) ((A) & (B))
#define OR(A, B) ((A) | (B))
#define XOR(A, B) ((A) ^ (B))
#define LARGER(A, B) ((A) > (B) ? (A) : (B))
#define SMALLER(A, B) ((A) < (B) ? (A) : (B))
#define SUM(A, B) ((A) + (B))
// Through long long, since an unsigned short would be promoted to int and overflow.
#define PRODUCT(A, B) (1LL * (A) * (B))

// CALL must leave in `dest` the fold of the operands of the first RANKS members, or 0 if there are none.
#define FOLDS(T, OPERAND, FOLD, RANKS, CALL)                                                              \
    {                                                                                                     \
        T* const dest = (T*)taken;                                                                        \
        T* const source = (T*)given;                                                                      \
        for (int i = 0; i < COUNT; i++) source[i] = OPERAND(T, member(me), i);                            \
        CALL;                                                                                             \
        for (int i = 0; i < COUNT; i++) {                                                                 \
            T expected = (RANKS) > 0 ? OPERAND(T, 0, i) : (T)0;                                           \
            for (int rank = 1; rank < (RANKS); rank++) expected = (T)FOLD(expected, OPERAND(T, rank, i)); \
            CHECK(dest[i] == expected);                                                                   \
        }                                                                                                 \
        memset(taken, UNTOUCHED, COUNT * sizeof(T));                                                      \
        expect_nothing_else();                                                                            \
    }
#define ON_TEAM(N, T, OP, OPERAND, FOLD, RANKS) \
    FOLDS(T, OPERAND, FOLD, RANKS, TYPED_ON_TEAM(N, OP, dest, source, COUNT))
#define REDUCE(N, T, OP, OPERAND, FOLD) ON_TEAM(N, T, OP##_reduce, OPERAND, FOLD, npes)
#define TO_ALL(N, T, OP, OPERAND, FOLD) \
    FOLDS(T, OPERAND, FOLD, npes, shmem_##N##_##OP##_to_all(dest, source, COUNT, 0, 0, npes, source + COUNT, psync))

#define BITWISE_FOLDS(F, N, T) \
    F(N, T, and, RANDOM_BITS, AND) F(N, T, or, RANDOM_BITS, OR) F(N, T, xor, RANDOM_BITS, XOR)
#define ORDER_FOLDS(F, N, T) F(N, T, max, REAL, LARGER) F(N, T, min, REAL, SMALLER)
#define ARITHMETIC_FOLDS(F, N, T, OPERAND) F(N, T, sum, OPERAND, SUM) F(N, T, prod, OPERAND, PRODUCT)
#define SCANS(N, T, OPERAND) \
    ON_TEAM(N, T, sum_inscan, OPERAND, SUM, member(me) + 1) ON_TEAM(N, T, sum_exscan, OPERAND, SUM, member(me))

#define BITWISE_REDUCES(N, T) BITWISE_FOLDS(REDUCE, N, T)
#define REAL_REDUCES(N, T) ORDER_FOLDS(REDUCE, N, T) ARITHMETIC_FOLDS(REDUCE, N, T, REAL) SCANS(N, T, REAL)
#define COMPLEX_REDUCES(N, T) ARITHMETIC_FOLDS(REDUCE, N, T, COMPLEX) SCANS(N, T, COMPLEX)
#define BITWISE_TO_ALLS(N, T) BITWISE_FOLDS(TO_ALL, N, T)
#define REAL_TO_ALLS(N, T) ORDER_FOLDS(TO_ALL, N, T) ARITHMETIC_FOLDS(TO_ALL, N, T, REAL)
#define COMPLEX_TO_ALLS(N, T) ARITHMETIC_FOLDS(TO_ALL, N, T, COMPLEX)

static void test_collectives(void) {
    given = (unsigned char*)symmetric_zeros(AREA_BYTES);
    taken = (unsigned char*)symmetric_zeros(AREA_BYTES);
    fill_pattern(given, AREA_BYTES, me);
    memset(taken, UNTOUCHED, AREA_BYTES);

    QUIETUS_COLLECTIVE_SIZES(SIZED_EXCHANGES)
    on_team = 1;
    FOR_TYPES(QUIETUS_EVERY_RMA, TYPED_EXCHANGES)
    EXCHANGES(BYTES_ON_TEAM, , void, 1)

    FOR_TYPES(QUIETUS_EVERY_BITWISE_REDUCE, BITWISE_REDUCES)
    FOR_TYPES(QUIETUS_EVERY_RMA, REAL_REDUCES)
    FOR_TYPES(QUIETUS_COMPLEX, COMPLEX_REDUCES)
    on_team = 0;
    FOR_TYPES(QUIETUS_OLD_INTEGERS, BITWISE_TO_ALLS)
    FOR_TYPES(QUIETUS_OLD_REALS, REAL_TO_ALLS)
    FOR_TYPES(QUIETUS_COMPLEX, COMPLEX_TO_ALLS)
    CHECK(all_bytes_are(psync, sizeof psync, 0));
}
