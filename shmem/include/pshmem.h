/* The profiling interface: every routine again, with a "p" before its name. */
#ifndef QUIETUS_PSHMEM_H
#define QUIETUS_PSHMEM_H

/* A profiler may define a routine as an alias, which GCC refuses beside an inline definition. */
#ifndef QUIETUS_NO_INLINE
#define QUIETUS_NO_INLINE
#endif

#include "shmemx.h"

#ifdef QUIETUS_OLD_DIALECT
#pragma GCC system_header
#endif

#define QUIETUS_NAME(name) p##name
#include "quietus/extensions.h"
#include "quietus/irregular.h"
#include "quietus/routines.h"
#undef QUIETUS_NAME

#ifdef __cplusplus
extern "C" {
#endif

QUIETUS_API long pshmem_swap(long* dest, long value, int pe);
QUIETUS_API double pshmemx_wtime(void);
QUIETUS_API void pshmemx_region_begin(const char* name);
QUIETUS_API void pshmemx_region_end(const char* name);

#ifdef __cplusplus
}
#endif

#endif
