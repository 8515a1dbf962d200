/*
 * Starting a group, further collectives and atomics, and local completion. Like routines.h, this file has no guard:
 * shmemx.h includes it for the names themselves, and pshmem.h for their profiling twins.
 */
#include "compiler.h"
#include "constants.h"
#include "extension_families.h"

#ifdef __cplusplus
extern "C" {
#endif

/* clang-format off */

/*
 * Like shmem_init_thread, for any set of processes. `allgather` gives every member the `bytes` of all members, in their
 * order, and returns 0. It is used only during this call.
 */
QUIETUS_API int QUIETUS_NAME(shmemx_init_group)(int pe, int npes,
                                                int (*allgather)(const void* own, void* all, size_t bytes, void* arg),
                                                void* arg, int requested, int* provided);

QUIETUS_API int QUIETUS_NAME(shmemx_sync_nb)(shmem_team_t team, shmemx_req_h* request);
/* Both give 0 for a collective that is complete, and make the handle SHMEMX_REQ_INVALID. The test is positive before. */
QUIETUS_API int QUIETUS_NAME(shmemx_req_test)(shmemx_req_h* request);
QUIETUS_API int QUIETUS_NAME(shmemx_req_wait)(shmemx_req_h* request);

/*
 * A reduction of elements of `size` bytes, in the members' order. `op` sets left[i] to left[i] op right[i] for each i
 * below `count`, and returns 0. Neither buffer need be symmetric.
 */
QUIETUS_API int QUIETUS_NAME(shmemx_reducemem)(shmem_team_t team, void* dest, const void* source, size_t nreduce,
                                               size_t size,
                                               int (*op)(void* left, const void* right, size_t count, void* arg),
                                               void* arg);
/* Like shmem_alltoalls, for elements of `size` bytes. */
QUIETUS_API int QUIETUS_NAME(shmemx_alltoalls_items)(shmem_team_t team, void* dest, const void* source, ptrdiff_t dst,
                                                     ptrdiff_t sst, size_t nelems, size_t size);
/*
 * Like shmemx_exchange, for parts that lie anywhere. `room` is asked for a place for all that arrives, and `counts`
 * then holds how many elements came from each member.
 */
QUIETUS_API int QUIETUS_NAME(shmemx_exchange_parts)(shmem_team_t team, const void* const* parts, size_t* counts,
                                                    size_t nparts, size_t size, void* (*room)(size_t count, void* arg),
                                                    void* arg);

/* Like shmem_calloc, but `count` may differ between PEs. `counts` gets that of every PE. */
QUIETUS_API void* QUIETUS_NAME(shmemx_calloc_uneven)(size_t count, size_t size, size_t alignment, size_t* counts);
/* How many times the library has started in this process. Blocks and handlers do not outlast their generation. */
QUIETUS_API size_t QUIETUS_NAME(shmemx_query_generation)(void);

/* Returns when the sources of the context's non-blocking puts may be reused. */
QUIETUS_API void QUIETUS_NAME(shmemx_local_complete)(void);
QUIETUS_API void QUIETUS_NAME(shmemx_ctx_local_complete)(shmem_ctx_t ctx);

/* The routines that exist for many types: see extension_families.h. */
#define QUIETUS_DECLARE(RESULT, GENERIC, NAME, HANDLE, ...) QUIETUS_API RESULT QUIETUS_NAME(NAME)(HANDLE() __VA_ARGS__);

QUIETUS_BEGIN_COMPLEX
QUIETUS_EXTENSION_FAMILIES(QUIETUS_DECLARE, QUIETUS_EVERY)
QUIETUS_X_MOVE_FAMILY(QUIETUS_DECLARE, , mem, void)
QUIETUS_END_COMPLEX

#undef QUIETUS_DECLARE

#ifdef __cplusplus
}
#endif
