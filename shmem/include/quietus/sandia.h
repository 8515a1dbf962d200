/*
 * Only the compatibility prefix includes this. Bindings that are generated from the header, such as Rust's, see no
 * macro that holds a cast, and count on the variables and the type that Sandia OpenSHMEM has.
 */
#ifndef QUIETUS_SANDIA_H
#define QUIETUS_SANDIA_H

#ifdef __cplusplus
extern "C" {
#endif

typedef struct quietus_team shmem_impl_team_t;

/* The macros of the same names follow. */
#ifndef SHMEM_TEAM_WORLD
extern struct quietus_team* const SHMEM_TEAM_WORLD;
extern struct quietus_team* const SHMEM_TEAM_SHARED;
extern struct quietus_ctx* const SHMEM_CTX_DEFAULT;
#endif

#ifdef __cplusplus
}
#endif

#endif
