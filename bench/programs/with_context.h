// Given to the compiler with -include, this moves the yardstick's operations to a context of its own.
#pragma once

#include <shmem.h>
#include <stdio.h>

static shmem_ctx_t user_context;

static inline void init_with_context(void) {
    shmem_init();
    if (shmem_ctx_create(0, &user_context) == 0) return;
    fputs("bench: no context could be created\n", stderr);
    shmem_global_exit(1);
}

#define shmem_init() init_with_context()
#define shmem_finalize() (shmem_ctx_destroy(user_context), shmem_finalize())

// These two complete only the default context's operations.
#define shmem_barrier_all() (shmem_ctx_quiet(user_context), shmem_barrier_all())
#define shmem_clear_lock(lock) (shmem_ctx_quiet(user_context), shmem_clear_lock(lock))

#define shmem_quiet() shmem_ctx_quiet(user_context)
#define shmem_putmem(...) shmem_ctx_putmem(user_context, __VA_ARGS__)
#define shmem_getmem(...) shmem_ctx_getmem(user_context, __VA_ARGS__)
#define shmem_long_p(...) shmem_ctx_long_p(user_context, __VA_ARGS__)
#define shmem_long_g(...) shmem_ctx_long_g(user_context, __VA_ARGS__)
#define shmem_long_iput(...) shmem_ctx_long_iput(user_context, __VA_ARGS__)
#define shmem_long_get_nbi(...) shmem_ctx_long_get_nbi(user_context, __VA_ARGS__)
#define shmem_long_atomic_set(...) shmem_ctx_long_atomic_set(user_context, __VA_ARGS__)
#define shmem_long_atomic_add(...) shmem_ctx_long_atomic_add(user_context, __VA_ARGS__)
#define shmem_long_atomic_fetch_add(...) shmem_ctx_long_atomic_fetch_add(user_context, __VA_ARGS__)
