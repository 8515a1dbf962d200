/* Extensions to OpenSHMEM. */
#ifndef QUIETUS_SHMEMX_H
#define QUIETUS_SHMEMX_H

#include "shmem.h"

#ifdef QUIETUS_OLD_DIALECT
#pragma GCC system_header
#endif

#define QUIETUS_NAME(name) name
#include "quietus/extensions.h"
#include "quietus/irregular.h"
#undef QUIETUS_NAME

#include "quietus/irregular_inline.h"
#if defined(__cplusplus) && __cplusplus >= 201103L
#include "quietus/irregular_lambdas.h"
#endif

#ifdef QUIETUS_OVERLOADS_H
#include "quietus/extension_overloads.h"
#elif defined(QUIETUS_GENERICS_H)
#include "quietus/extension_generics.h"
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Seconds since some moment in the past, on a clock that never steps back. */
QUIETUS_API double shmemx_wtime(void);

/* Name a part of this thread's work in the profile and the timeline. The end takes the same name as the beginning. */
QUIETUS_API void shmemx_region_begin(const char* name);
QUIETUS_API void shmemx_region_end(const char* name);

/* Programs written for Sandia OpenSHMEM define their own unless they see this. */
#ifndef HAVE_SHMEMX_WTIME
#define HAVE_SHMEMX_WTIME 1
#endif

#ifdef __cplusplus
}
#endif

#endif
