// Wrong uses of the non-blocking collectives, the exchange and the further atomics.
#include <shmemx.h>
#include <stdint.h>

#include "../mistakes/scenario.h"

static long source[16], dest[16], flag;
static size_t counts[16], received[16];
static shmemx_req_h request;

SCENARIO(no_room_for_the_handle) { PE_1(shmemx_sync_nb(SHMEM_TEAM_WORLD, NULL)); }
SCENARIO(no_handle_to_await) { PE_1(shmemx_req_wait(NULL)); }
SCENARIO(invalid_team) { PE_1(shmemx_sync_nb(SHMEM_TEAM_INVALID, &request)); }
SCENARIO(root_out_of_range) { PE_1(shmemx_long_broadcast_nb(SHMEM_TEAM_WORLD, dest, source, 1, npes, &request)); }

SCENARIO(made_up_handle) {
    request = (shmemx_req_h)&flag;
    PE_1(shmemx_req_test(&request));
}

SCENARIO(awaited_twice) {
    shmemx_sync_nb(SHMEM_TEAM_WORLD, &request);
    shmemx_req_h copy = request;
    shmemx_req_wait(&request);
    shmemx_sync_nb(SHMEM_TEAM_WORLD, &request);
    PE_1(shmemx_req_wait(&copy));
}

SCENARIO(different_collectives) {
    if (me == 1) shmemx_long_sum_reduce_nb(SHMEM_TEAM_WORLD, dest, source, 1, &request);
    if (me != 1) shmemx_long_fcollect_nb(SHMEM_TEAM_WORLD, dest, source, 1, &request);
    shmemx_req_wait(&request);
}

SCENARIO(started_by_one) {
    if (me == 1) shmemx_sync_nb(SHMEM_TEAM_WORLD, &request);
    PE_1(shmemx_req_wait(&request));
}

SCENARIO(blocking_on_the_other) {
    if (me == 0) shmem_team_sync(SHMEM_TEAM_WORLD);
    shmemx_sync_nb(SHMEM_TEAM_WORLD, &request);
    shmemx_req_wait(&request);
}

SCENARIO(never_awaited) {
    shmemx_sync_nb(SHMEM_TEAM_WORLD, &request);
    if (me != 1) shmemx_req_wait(&request);
    exit(0);
}

SCENARIO(no_counts) { PE_1(shmemx_long_exchange(SHMEM_TEAM_WORLD, dest, 16, received, source, NULL)); }
SCENARIO(nowhere_for_the_counts) { PE_1(shmemx_long_exchange(SHMEM_TEAM_WORLD, dest, 16, NULL, source, counts)); }

SCENARIO(negative_count) {
    counts[0] = (size_t)-1;
    PE_1(shmemx_long_exchange(SHMEM_TEAM_WORLD, dest, 16, received, source, counts));
}

SCENARIO(counts_that_overflow) {
    counts[0] = counts[1] = PTRDIFF_MAX;
    PE_1(shmemx_exchangemem(SHMEM_TEAM_WORLD, dest, 16, received, source, counts));
}

SCENARIO(different_types) {
    if (me == 1) shmemx_exchangemem(SHMEM_TEAM_WORLD, dest, 16, received, source, counts);
    if (me != 1) shmemx_long_exchange(SHMEM_TEAM_WORLD, dest, 16, received, source, counts);
}

SCENARIO(private_word) {
    double word = 0;
    PE_1(shmemx_double_atomic_add(&word, 1, 0));
}

SCENARIO(destroyed_context) {
    shmem_ctx_t ctx = SHMEM_CTX_INVALID;
    shmem_ctx_create(0, &ctx);
    shmem_ctx_destroy(ctx);
    PE_1(shmemx_ctx_local_complete(ctx));
}
