// The two shortcuts of small operations: the routines that the header inlines, and the way of a stream into its batch.
#include "routines/atomics.h"

#define BY_VALUE(F, N, T) F(N, p, cell, start + 1);
#define BY_PUT(F, N, T) F(N, put, cell, &value, 1);
#define BY_PUT_NBI(F, N, T) F(N, put_nbi, cell, &value, 1);
#define ONE_ELEMENT(PUT, F, N, T)                    \
    {                                                \
        T* const cell = (T*)cell_area + 1;           \
        const T start = (T)(-100 + 3 * me);          \
        const T value = start + 1;                   \
        T got[2] = {0, 0};                           \
        PUT(F, N, T) complete();                     \
        F(N, get, &got[0], cell, 1);                 \
        F(N, get_nbi, &got[1], cell, 1), complete(); \
        CHECK(got[0] == value && got[1] == value);   \
        CHECK(F(N, g, cell) == value);               \
        complete_everywhere();                       \
        CHECK(*cell == (T)(-99 + 3 * left));         \
        check_cell(cell, sizeof(T));                 \
    }
#define EVERY_PUT(F, N, T) ONE_ELEMENT(BY_VALUE, F, N, T) ONE_ELEMENT(BY_PUT, F, N, T) ONE_ELEMENT(BY_PUT_NBI, F, N, T)
#define ELEMENTS(N, T) EVERY_PUT(AT_RIGHT, N, T) EVERY_PUT(CTX_AT_RIGHT, N, T)

__attribute__((flatten)) static void test_inlined(void) {
    test_atomics();
    FOR_TYPES(QUIETUS_EVERY_RMA, ELEMENTS)
}

enum { STREAM = 20000 };
static int counts[STREAM];

static void test_stream(shmem_ctx_t stream, int target) {
    long* words = symmetric_zeros(STREAM * sizeof *words);
    char(*triples)[3] = symmetric_zeros(STREAM * sizeof *triples);
    static long fetched[STREAM];
    for (int i = 0; i < STREAM; i++) {
        const char triple[3] = {(char)i, (char)me, (char)(i >> 8)};
        shmem_ctx_long_p(stream, &words[i], mix(i + me), target);
        shmem_ctx_putmem(stream, triples[i], triple, sizeof triple, target);
        shmem_ctx_int_atomic_add(stream, &counts[i], i + me, target);
    }
    complete_everywhere();
    for (int i = 0; i < STREAM; i++) shmem_ctx_long_get_nbi(stream, &fetched[i], &words[i], 1, target);
    complete_everywhere();
    for (int i = 0; i < STREAM; i++) {
        CHECK(words[i] == (long)mix(i + left) && fetched[i] == (long)mix(i + me) && counts[i] == i + left);
        CHECK(triples[i][0] == (char)i && triples[i][1] == (char)left && triples[i][2] == (char)(i >> 8));
        counts[i] = 0;
    }
}

int main(void) {
    shmem_init();
    find_neighbours();
    team = reversed_world();
    CHECK(shmem_team_create_ctx(team, 0, &ctx) == 0);
    test_inlined();
    test_stream(SHMEM_CTX_DEFAULT, right);
    test_stream(ctx, reversed(right));
    shmem_finalize();
    return 0;
}
