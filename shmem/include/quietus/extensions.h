/*
 * Non-blocking collectives, the exchange of uneven parts, further atomics and local completion. Like routines.h, this
 * file has no guard: shmemx.h includes it for the names themselves, and pshmem.h for their profiling twins.
 */
#include "compiler.h"
#include "constants.h"
#include "extension_families.h"

#ifdef __cplusplus
extern "C" {
#endif

/* clang-format off */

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
