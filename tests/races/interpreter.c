// Runs a generated program on 3 PEs. Each argument is a step: "PE,OPERATION,CONTEXT,TARGET,A,B". See race_model.py.
#include <sched.h>
#include <shmem.h>
#include <stdio.h>
#include <string.h>

enum { VARIABLES = 4, FLAGS = 128 };

long data[VARIABLES], flags[FLAGS], probes[3], lock, lock_turn;
uint64_t signals[FLAGS];
static shmem_ctx_t contexts[2] = {SHMEM_CTX_DEFAULT};
static shmem_team_t team_without[3];

#define USE(VALUE) __asm__ volatile("" : : "r"(VALUE) : "memory")
#define STEP(NAME, ...)                 \
    if (strcmp(operation, NAME) == 0) { \
        __VA_ARGS__;                    \
        return;                         \
    }

// The PEs take the lock in the generated order, by a way that the checker does not see.
__attribute__((no_sanitize("thread"), noinline)) static void take_turn(long turn) {
    long* current = shmem_ptr(&lock_turn, 0);
    while (*current != turn) {
        sched_yield();
        USE(0);
    }
    shmem_set_lock(&lock);
    *current = turn + 1;
}

static void step(const char* operation, shmem_ctx_t ctx, int pe, int a, int b) {
    const long one = 1;
    STEP("load", USE(data[a]))
    STEP("store", data[a] = 1)
    STEP("put", shmem_ctx_long_p(ctx, &data[a], 1, pe))
    STEP("wide_put", shmem_ctx_long_put(ctx, &data[a / 2 * 2], (long[]){1, 1}, 2, pe))
    STEP("put_nbi", shmem_ctx_long_put_nbi(ctx, &data[a], &data[b], 1, pe))
    STEP("get", USE(shmem_ctx_long_g(ctx, &data[a], pe)))
    STEP("get_nbi", shmem_ctx_long_get_nbi(ctx, &data[b], &data[a], 1, pe))
    STEP("add", shmem_ctx_long_atomic_add(ctx, &data[a], 1, pe))
    STEP("unsigned_add", shmem_ctx_ulong_atomic_add(ctx, (unsigned long*)&data[a], 1, pe))
    STEP("probe", shmem_ctx_long_atomic_fetch(ctx, &probes[shmem_my_pe()], pe))
    STEP("fence", shmem_ctx_fence(ctx))
    STEP("quiet", shmem_ctx_quiet(ctx))
    STEP("pe_quiet", shmem_ctx_pe_quiet(ctx, &pe, 1))
    STEP("set_flag", shmem_ctx_long_atomic_set(ctx, &flags[b], 1, pe))
    STEP("put_flag", shmem_ctx_long_p(ctx, &flags[b], 1, pe))
    STEP("put_signal", shmem_ctx_long_put_signal(ctx, &data[a], &one, 1, &signals[b], 1, SHMEM_SIGNAL_SET, pe))
    STEP("wait", shmem_long_wait_until(&flags[b], SHMEM_CMP_EQ, 1))
    STEP("poll", while (*(volatile long*)&flags[b] == 0) sched_yield())
    STEP("fetch_flag", while (shmem_ctx_long_atomic_fetch(ctx, &flags[b], pe) == 0) sched_yield())
    STEP("wait_signal", shmem_signal_wait_until(&signals[b], SHMEM_CMP_EQ, 1))
    STEP("lock", take_turn(b))
    STEP("unlock", shmem_clear_lock(&lock))
    STEP("barrier", shmem_barrier_all())
    STEP("sync", shmem_sync_all())
    STEP("team_sync", shmem_team_sync(team_without[a]))
    STEP("reduce", shmem_long_sum_reduce(SHMEM_TEAM_WORLD, &data[a], &data[b], 1))
    shmem_global_exit(3);
}

int main(int argc, char** argv) {
    shmem_init();
    if (shmem_n_pes() != 3 || shmem_ctx_create(0, &contexts[1]) != 0) shmem_global_exit(2);
    for (int pe = 0; pe < 3; pe++)
        shmem_team_split_strided(SHMEM_TEAM_WORLD, pe == 0, 1 + (pe == 1), 2, NULL, 0, &team_without[pe]);
    for (int i = 1; i < argc; i++) {
        char operation[16];
        int who = 0, context = 0, target = 0, a = 0, b = 0;
        if (sscanf(argv[i], "%d,%15[a-z_],%d,%d,%d,%d", &who, operation, &context, &target, &a, &b) != 6) return 3;
        if (who == shmem_my_pe()) step(operation, contexts[context], target, a, b);
    }
    shmem_finalize();
    return 0;
}
