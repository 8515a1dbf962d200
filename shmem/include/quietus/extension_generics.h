/* The C11 generic names of the routines in extensions.h. generics.h says how they select. */
#ifndef QUIETUS_EXTENSION_GENERICS_H
#define QUIETUS_EXTENSION_GENERICS_H

#include "generics.h"

/* clang-format off */

#define QUIETUS_X_CASE(OP, TYPENAME, TYPE) , TYPE: shmemx_##TYPENAME##OP
#define QUIETUS_X_CTX_CASE(OP, TYPENAME, TYPE) , TYPE: shmemx_ctx_##TYPENAME##OP
#define QUIETUS_X_SELECT_TEAM(ROWS, OP, ...) \
    _Generic(*QUIETUS_SECOND(__VA_ARGS__, 0) ROWS(QUIETUS_X_CASE, OP))(__VA_ARGS__)
#define QUIETUS_X_SELECT_CTX(ROWS, OP, ...)                                                     \
    _Generic(QUIETUS_FIRST(__VA_ARGS__, 0),                                                     \
        shmem_ctx_t: _Generic(*QUIETUS_AFTER_CTX(__VA_ARGS__, 0) ROWS(QUIETUS_X_CTX_CASE, OP)), \
        default: _Generic(*QUIETUS_AFTER_CTX(__VA_ARGS__, 0) ROWS(QUIETUS_X_CASE, OP)))(__VA_ARGS__)

#define shmemx_exchange(...) QUIETUS_X_SELECT_TEAM(QUIETUS_DISTINCT_RMA, _exchange, __VA_ARGS__)

/* clang-format on */

#endif
