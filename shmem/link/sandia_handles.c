/* The variables of quietus/sandia.h, for programs that are linked through the compatibility prefix. */
#include <quietus/constants.h>

#define HANDLE(TYPE, NAME) __attribute__((weak, visibility("hidden"))) TYPE quietus_##NAME __asm__(#NAME) = NAME

HANDLE(shmem_team_t, SHMEM_TEAM_WORLD);
HANDLE(shmem_team_t, SHMEM_TEAM_SHARED);
HANDLE(shmem_ctx_t, SHMEM_CTX_DEFAULT);
