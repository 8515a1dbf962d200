// Atomic min, max and floating add: every routine alone, then all PEs at one word beside the standard atomics.
#include <math.h>
#include <shmemx.h>

#include "../api/routines/expand.h"

enum { ROUNDS = 200, GUARD = 77 };

// With `before` in the right neighbour's word, each of the six forms of OP must leave `after` there.
#define CHECK_FORMS(PLAIN, WITH_CTX, OP, TYPE, before, operand, after)                                    \
    for (int form = 0; form < 6; form++) {                                                                \
        const TYPE start[3] = {GUARD, before, GUARD};                                                     \
        TYPE old = form % 3 == 0 ? (before) : GUARD, end[3];                                              \
        shmem_put(cells, start, 3, right);                                                                \
        shmem_quiet();                                                                                    \
        if (form == 0) PLAIN##atomic_##OP(&cells[1], operand, right);                                     \
        if (form == 1) old = PLAIN##atomic_fetch_##OP(&cells[1], operand, right);                         \
        if (form == 2) PLAIN##atomic_fetch_##OP##_nbi(&old, &cells[1], operand, right);                   \
        if (form == 3) WITH_CTX##atomic_##OP(ctx, &cells[1], operand, reversed(right));                   \
        if (form == 4) old = WITH_CTX##atomic_fetch_##OP(ctx, &cells[1], operand, reversed(right));       \
        if (form == 5) WITH_CTX##atomic_fetch_##OP##_nbi(ctx, &old, &cells[1], operand, reversed(right)); \
        shmem_ctx_quiet(form < 3 ? SHMEM_CTX_DEFAULT : ctx);                                              \
        shmem_get(end, cells, 3, right);                                                                  \
        CHECK(old == (before) && end[0] == GUARD && end[1] == (after) && end[2] == GUARD);                \
    }

// As an unsigned number, -2 is the larger; as the bits of a float, -2 is above -1.
#define DEFINE_MINMAX(TYPENAME, TYPE)                                                                 \
    static void minmax_##TYPENAME(void) {                                                             \
        static TYPE cells[3];                                                                         \
        const TYPE values[] = {(TYPE)-2, 5, (TYPE)-1, (TYPE)-2};                                      \
        for (int i = 0; i < 3; i++) {                                                                 \
            const TYPE a = values[i], b = values[i + 1], least = a < b ? a : b, most = a < b ? b : a; \
            CHECK_FORMS(shmemx_##TYPENAME##_, shmemx_ctx_##TYPENAME##_, min, TYPE, a, b, least)       \
            CHECK_FORMS(shmemx_##TYPENAME##_, shmemx_ctx_##TYPENAME##_, max, TYPE, a, b, most)        \
            if (i > 0) continue;                                                                      \
            CHECK_FORMS(shmemx_, shmemx_, min, TYPE, b, a, least)                                     \
            CHECK_FORMS(shmemx_, shmemx_, max, TYPE, b, a, most)                                      \
        }                                                                                             \
    }
#define CALL_MINMAX(TYPENAME, TYPE) minmax_##TYPENAME();
FOR_TYPES(QUIETUS_EVERY_EXTENDED_AMO, DEFINE_MINMAX)

// In either order, a NaN wins and -0 is below +0.
#define CHECK_EXTREMES(TYPE, a, b, HOLDS)       \
    {                                           \
        const TYPE start[2] = {a, a};           \
        TYPE end[2];                            \
        shmem_put(cells, start, 2, right);      \
        shmem_fence();                          \
        shmemx_atomic_min(&cells[0], b, right); \
        shmemx_atomic_max(&cells[1], b, right); \
        shmem_quiet();                          \
        shmem_get(end, cells, 2, right);        \
        CHECK(HOLDS);                           \
    }
#define CHECK_BOTH_ORDERS(TYPE, a, b, HOLDS) CHECK_EXTREMES(TYPE, a, b, HOLDS) CHECK_EXTREMES(TYPE, b, a, HOLDS)

#define DEFINE_FLOATING(TYPENAME, TYPE)                                                          \
    static void floating_##TYPENAME(void) {                                                      \
        static TYPE cells[3];                                                                    \
        CHECK_FORMS(shmemx_##TYPENAME##_, shmemx_ctx_##TYPENAME##_, add, TYPE, 1.5, -0.25, 1.25) \
        CHECK_FORMS(shmemx_, shmemx_, add, TYPE, 0, 0.5, 0.5)                                    \
        CHECK_BOTH_ORDERS(TYPE, NAN, 1, isnan(end[0]) && isnan(end[1]))                          \
        CHECK_BOTH_ORDERS(TYPE, -NAN, -INFINITY, isnan(end[0]) && isnan(end[1]))                 \
        CHECK_BOTH_ORDERS(TYPE, 0.0F, -0.0F, signbit(end[0]) && !signbit(end[1]))                \
    }
#define CALL_FLOATING(TYPENAME, TYPE) floating_##TYPENAME();
FOR_TYPES(QUIETUS_FLOATING_AMO, DEFINE_FLOATING)

// No update may be lost, whichever routine made it.
static void contend(void) {
    static struct {
        double sum, swapped_out, collected, total;
        float narrow_sum;
        long counter, raises, all_raises;
    } own;
    for (int i = 0; i < ROUNDS; i++) {
        shmemx_atomic_add(&own.sum, 0.5, 0);
        shmemx_atomic_fetch_add(&own.narrow_sum, 0.25F, 0);
        own.swapped_out += shmem_atomic_swap(&own.sum, 0.0, 0);
        const long seen = shmem_atomic_fetch_inc(&own.counter, 0);
        const long replaced = shmemx_atomic_fetch_max(&own.counter, seen + 3, 0);
        if (replaced < seen + 3) own.raises += seen + 3 - replaced;
    }
    shmem_barrier_all();
    own.collected = own.swapped_out + own.sum;
    CHECK(shmem_sum_reduce(SHMEM_TEAM_WORLD, &own.total, &own.collected, 1) == 0);
    CHECK(shmem_sum_reduce(SHMEM_TEAM_WORLD, &own.all_raises, &own.raises, 1) == 0);
    CHECK(own.total == 0.5 * ROUNDS * npes);
    CHECK(me > 0 || own.narrow_sum == 0.25 * ROUNDS * npes);
    CHECK(me > 0 || own.counter == own.all_raises + (long)ROUNDS * npes);
}

// Many updates with no quiet between them, as they fill a batch.
static void stream(void) {
    enum { CELLS = 1000 };
    int* least = symmetric_zeros(CELLS * sizeof *least);
    double* sums = symmetric_zeros(CELLS * sizeof *sums);
    for (int i = 0; i < CELLS; i++) {
        shmemx_atomic_min(&least[i], -i - me, i % npes);
        shmemx_atomic_add(&sums[i], i + 0.5, i % npes);
    }
    shmem_barrier_all();
    for (int i = me; i < CELLS; i += npes) CHECK(least[i] == 1 - i - npes && sums[i] == npes * (i + 0.5));
}

int main(void) {
    shmem_init();
    find_neighbours();
    CHECK(shmem_team_create_ctx(reversed_world(), 0, &ctx) == 0);
    FOR_TYPES(QUIETUS_EVERY_EXTENDED_AMO, CALL_MINMAX)
    FOR_TYPES(QUIETUS_FLOATING_AMO, CALL_FLOATING)
    contend();
    stream();
    shmem_finalize();
    return 0;
}
