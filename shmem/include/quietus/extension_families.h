/* The signatures of the extensions that exist for many types. families.h says how a family is written. */
#ifndef QUIETUS_EXTENSION_FAMILIES_H
#define QUIETUS_EXTENSION_FAMILIES_H

#include "families.h"

/* clang-format off */

#define QUIETUS_X_ON_TEAM(D, GENERIC, SUFFIX, ...) D(int, GENERIC, shmemx_##SUFFIX, QUIETUS_TEAM_HANDLE, __VA_ARGS__)

/* Collectives. The type stands before the verb (int_exchange), or "mem" after it. */
#define QUIETUS_X_MOVE_FAMILY(D, BEFORE, AFTER, T)                                                                     \
    QUIETUS_X_ON_TEAM(D, shmemx_exchange, BEFORE##exchange##AFTER,                                                     \
                      T* dest, size_t capacity, size_t* received, const T* source, const size_t* counts)
#define QUIETUS_X_COLLECTIVE_FAMILY(D, N, T) QUIETUS_X_MOVE_FAMILY(D, N##_, , T)

/* The families that have generic names. ROWS is QUIETUS_EVERY or QUIETUS_DISTINCT. */
#define QUIETUS_EXTENSION_FAMILIES(D, ROWS) ROWS##_RMA(QUIETUS_X_COLLECTIVE_FAMILY, D)

/* clang-format on */

#endif
