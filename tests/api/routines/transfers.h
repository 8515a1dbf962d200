// Puts, gets and signals. Each routine writes a row of its own, and every byte of the rows is then compared.
#pragma once

#include "expand.h"

enum { PUT, PUT_NBI, PUT_SIGNAL, PUT_SIGNAL_NBI, IPUT, IBPUT, GET, GET_NBI, IGET, IBGET, TRANSFER_KINDS };
enum { ROW_BYTES = 256, BLOCKS = 3 };

static unsigned char* outgoing;
static unsigned char (*landed)[ROW_BYTES];
static uint64_t signals[2] = {100, 100};

static void check_row(int row, size_t width, size_t dst, size_t sst, size_t bsize) {
    unsigned char source[ROW_BYTES];
    unsigned char expected[ROW_BYTES] = {0};
    fill_pattern(source, ROW_BYTES, row < GET ? left : right);
    for (size_t i = 0; i < BLOCKS; i++) memcpy(expected + i * dst * width, source + i * sst * width, bsize * width);
    CHECK(memcmp(landed[row], expected, ROW_BYTES) == 0);
    memset(landed[row], 0, ROW_BYTES);
}

static void check_signals(void) {
    CHECK(shmem_signal_fetch(&signals[0]) == 7 && shmem_signal_fetch(&signals[1]) == 109);
    signals[0] = signals[1] = 100;
}

static void check_contiguous(size_t width) {
    complete_everywhere();
    for (int row = PUT; row <= PUT_SIGNAL_NBI; row++) check_row(row, width, 1, 1, 1);
    check_row(GET, width, 1, 1, 1);
    check_row(GET_NBI, width, 1, 1, 1);
    check_signals();
}

static void check_strided(size_t width) {
    check_row(IPUT, width, 3, 2, 1);
    check_row(IBPUT, width, 4, 3, 2);
    check_row(IGET, width, 2, 3, 1);
    check_row(IBGET, width, 3, 4, 2);
}

#define SIZED_AT_RIGHT(SIZE, VERB, TAIL, ...) shmem_##VERB##SIZE##TAIL(__VA_ARGS__, right)
#define CTX_SIZED_AT_RIGHT(SIZE, VERB, TAIL, ...) shmem_ctx_##VERB##SIZE##TAIL(ctx, __VA_ARGS__, reversed(right))
#define TYPED_AT_RIGHT(N, VERB, TAIL, ...) AT_RIGHT(N, VERB##TAIL, __VA_ARGS__)
#define CTX_TYPED_AT_RIGHT(N, VERB, TAIL, ...) CTX_AT_RIGHT(N, VERB##TAIL, __VA_ARGS__)

#define CONTIGUOUS(F, N, T)                                                                                     \
    F(N, put, , (T*)landed[PUT], (const T*)outgoing, BLOCKS);                                                   \
    F(N, put, _nbi, (T*)landed[PUT_NBI], (T*)outgoing, BLOCKS);                                                 \
    F(N, put, _signal, (T*)landed[PUT_SIGNAL], (T*)outgoing, BLOCKS, &signals[0], 7, SHMEM_SIGNAL_SET);         \
    F(N, put, _signal_nbi, (T*)landed[PUT_SIGNAL_NBI], (T*)outgoing, BLOCKS, &signals[1], 9, SHMEM_SIGNAL_ADD); \
    F(N, get, , (T*)landed[GET], (const T*)outgoing, BLOCKS);                                                   \
    F(N, get, _nbi, (T*)landed[GET_NBI], (T*)outgoing, BLOCKS);

#define ALL_SHAPES(F, N, T, WIDTH)                                   \
    F(N, iput, , (T*)landed[IPUT], (T*)outgoing, 3, 2, BLOCKS);      \
    F(N, ibput, , (T*)landed[IBPUT], (T*)outgoing, 4, 3, 2, BLOCKS); \
    F(N, iget, , (T*)landed[IGET], (T*)outgoing, 2, 3, BLOCKS);      \
    F(N, ibget, , (T*)landed[IBGET], (T*)outgoing, 3, 4, 2, BLOCKS); \
    CONTIGUOUS(F, N, T)                                              \
    check_contiguous(WIDTH);                                         \
    check_strided(WIDTH);                                            \
    shmem_sync_all();

// A negative value has bits in every byte of an integer.
#define ELEMENT(PE, T) ((T)(-2 - (PE)))

#define DEFINE_TRANSFERS(N, T)                                                   \
    static void transfer_##N(void) {                                             \
        static T cells[4];                                                       \
        AT_RIGHT(N, p, &cells[0], ELEMENT(me, T));                               \
        CTX_AT_RIGHT(N, p, &cells[2], ELEMENT(me + 1, T));                       \
        ALL_SHAPES(TYPED_AT_RIGHT, N, T, sizeof(T))                              \
        CHECK(cells[0] == ELEMENT(left, T) && cells[2] == ELEMENT(left + 1, T)); \
        CHECK(cells[1] == 0 && cells[3] == 0);                                   \
        CHECK(AT_RIGHT(N, g, &cells[0]) == ELEMENT(me, T));                      \
        CHECK(CTX_AT_RIGHT(N, g, (const T*)&cells[2]) == ELEMENT(me + 1, T));    \
        ALL_SHAPES(CTX_TYPED_AT_RIGHT, N, T, sizeof(T))                          \
    }
FOR_TYPES(QUIETUS_EVERY_RMA, DEFINE_TRANSFERS)

#define RUN_TRANSFERS(N, T) transfer_##N();
#define RUN_SIZED_TRANSFERS(BITS) \
    ALL_SHAPES(SIZED_AT_RIGHT, BITS, void, (BITS) / 8) ALL_SHAPES(CTX_SIZED_AT_RIGHT, BITS, void, (BITS) / 8)

static void transfer_bytes(void) {
    CONTIGUOUS(SIZED_AT_RIGHT, mem, void)
    check_contiguous(1);
    shmem_sync_all();
    CONTIGUOUS(CTX_SIZED_AT_RIGHT, mem, void)
    check_contiguous(1);
    shmem_sync_all();
}

static void signal_without_data(void) {
    shmem_signal_set(&signals[0], 7, right);
    shmem_signal_add(&signals[1], 9, right);
    complete_everywhere();
    check_signals();
    shmem_sync_all();
#ifdef GENERIC
    shmem_signal_set(ctx, &signals[0], 7, reversed(right));
    shmem_signal_add(ctx, &signals[1], 9, reversed(right));
#else
    shmem_ctx_signal_set(ctx, &signals[0], 7, reversed(right));
    shmem_ctx_signal_add(ctx, &signals[1], 9, reversed(right));
#endif
    complete_everywhere();
    check_signals();
}

static void test_transfers(void) {
    outgoing = (unsigned char*)symmetric_zeros(ROW_BYTES);
    fill_pattern(outgoing, ROW_BYTES, me);
    landed = (unsigned char(*)[ROW_BYTES])symmetric_zeros((size_t)TRANSFER_KINDS * ROW_BYTES);
    QUIETUS_RMA_TYPES(RUN_TRANSFERS)
    QUIETUS_RMA_SIZES(RUN_SIZED_TRANSFERS)
    transfer_bytes();
    signal_without_data();
}
