/* Extensions to OpenSHMEM. */
#ifndef QUIETUS_SHMEMX_H
#define QUIETUS_SHMEMX_H

#include "shmem.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Seconds since some moment in the past, on a clock that never steps back. */
QUIETUS_API double shmemx_wtime(void);

#ifdef __cplusplus
}
#endif

#endif
