// For -include: the synchronizing call at the line REMOVED_LINE of the environment gives no order.
#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <pthread.h>
#include <shmemx.h>
#include <stdlib.h>

static inline int is_removed(int line) { return atoi(getenv("REMOVED_LINE")) == line; }

// Without a join the job might end before the thread has made any access, so it waits where the checker cannot see.
static inline int join_unseen(pthread_t thread, void** result) {
    return ((int (*)(pthread_t, void**))dlsym(dlopen(LIBC_SO, RTLD_NOW), "pthread_join"))(thread, result);
}

#define REMOVABLE(NAME, ...) (is_removed(__LINE__) ? (void)0 : (void)(NAME)(__VA_ARGS__))
#define shmem_barrier_all(...) REMOVABLE(shmem_barrier_all, __VA_ARGS__)
#define shmem_sync_all(...) REMOVABLE(shmem_sync_all, __VA_ARGS__)
#define shmem_quiet(...) REMOVABLE(shmem_quiet, __VA_ARGS__)
#define shmem_fence(...) REMOVABLE(shmem_fence, __VA_ARGS__)
#define shmem_signal_wait_until(...) REMOVABLE(shmem_signal_wait_until, __VA_ARGS__)
#define shmem_ctx_destroy(...) REMOVABLE(shmem_ctx_destroy, __VA_ARGS__)
#define shmemx_drain(...) REMOVABLE(shmemx_drain, __VA_ARGS__)
#define shmemx_req_wait(...) REMOVABLE(shmemx_req_wait, __VA_ARGS__)
#define pthread_join(...) (is_removed(__LINE__) ? join_unseen : pthread_join)(__VA_ARGS__)
