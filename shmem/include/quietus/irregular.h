/*
 * Loops whose iterations wait side by side, and remote calls. Like routines.h, this file has no guard: shmemx.h
 * includes it for the names themselves, and pshmem.h for their profiling twins.
 */
#include <stddef.h>

#include "compiler.h"

#ifndef SHMEMX_CALL_MAX_BYTES
#define SHMEMX_CALL_MAX_BYTES 16777216
/* The same number on every PE, and never 0. */
typedef int shmemx_handler_t;
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Calls `body` for each i below n, on this thread and in any order. While one call blocks in the library, others run.
 */
QUIETUS_API void QUIETUS_NAME(shmemx_forall)(size_t n, void (*body)(size_t i, void* arg), void* arg);
/* No further iteration of the caller's innermost loop starts. */
QUIETUS_API void QUIETUS_NAME(shmemx_forall_break)(void);

/* Collective. Handlers run one at a time, and only inside shmemx_call, shmemx_poll and shmemx_drain. */
QUIETUS_API shmemx_handler_t QUIETUS_NAME(shmemx_register)(void (*fn)(const void* data, size_t bytes, int from,
                                                                      void* arg),
                                                           void* arg);
/* The same for calls that all carry `item_bytes`. The handler is given an array of one or more, without padding. */
QUIETUS_API shmemx_handler_t QUIETUS_NAME(shmemx_register_items)(
    size_t item_bytes, void (*fn)(const void* items, size_t count, int from, void* arg), void* arg);
/* Collective. Drains, and then gives the handler's number back. */
QUIETUS_API void QUIETUS_NAME(shmemx_unregister)(shmemx_handler_t handler);
/* Copies the data. Calls from one PE to another run in order. */
QUIETUS_API void QUIETUS_NAME(shmemx_call)(shmemx_handler_t handler, const void* data, size_t bytes, int pe);
/* Runs the calls that have arrived, and returns how many. */
QUIETUS_API int QUIETUS_NAME(shmemx_poll)(void);
/* Collective. Returns when every call, and every call made by one, has run. */
QUIETUS_API void QUIETUS_NAME(shmemx_drain)(void);

#ifdef __cplusplus
}
#endif
