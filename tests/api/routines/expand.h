// Expands a check over a list of the table of types, under the typed names or the generic ones.
#pragma once

#include "../support.h"

enum { MOST_PES = 8 };

// Both number the PEs backwards.
__attribute__((unused)) static shmem_team_t team;
static shmem_ctx_t ctx;

// Generics expand the table too, and a macro cannot expand inside itself: BODY waits until the list is done.
#define NOTHING()
#define RESCAN(...) __VA_ARGS__
#define LATER(BODY, N, T) BODY NOTHING()(N, T)
#define FOR_TYPES(ROWS, BODY) RESCAN(ROWS(LATER, BODY))

#ifdef GENERIC
#define CALL(N, OP, ...) shmem_##OP(__VA_ARGS__)
#define CTX_CALL(N, OP, ...) shmem_##OP(ctx, __VA_ARGS__)
#else
#define CALL(N, OP, ...) shmem_##N##_##OP(__VA_ARGS__)
#define CTX_CALL(N, OP, ...) shmem_ctx_##N##_##OP(ctx, __VA_ARGS__)
#endif

// These add the last argument: the right neighbour, in the numbering of the context.
#define AT_RIGHT(N, OP, ...) CALL(N, OP, __VA_ARGS__, right)
#define CTX_AT_RIGHT(N, OP, ...) CTX_CALL(N, OP, __VA_ARGS__, reversed(right))

static inline void complete(void) {
    shmem_quiet();
    shmem_ctx_quiet(ctx);
}

static inline void complete_everywhere(void) {
    shmem_ctx_quiet(ctx);
    shmem_barrier_all();
}
