// Only compiled, as C and as C++: what programs assume of the headers.

// Names that older programs define before any include.
#define uint unsigned int
#define ulong unsigned long
#define uchar unsigned char
#define int64 long long
#define min(a, b) ((a) < (b) ? (a) : (b))
#define put 1
#define p 2

#if defined(__cplusplus) && defined(INSIDE_EXTERN_C)
extern "C" {
#endif
#include <mpp/shmem.h>
#include <shmem.h>
#include <shmemx.h>

#include <mpp/pshmem.h>
#include <mpp/shmemx.h>
#include <pshmem.h>
#if defined(__cplusplus) && defined(INSIDE_EXTERN_C)
}
#endif

#if SHMEM_MAJOR_VERSION != 1 || SHMEM_MINOR_VERSION != 6 || _SHMEM_MAJOR_VERSION != 1 || _SHMEM_MINOR_VERSION != 6
#error wrong version
#endif
#if defined(OSHMEM_MAJOR_VERSION) || !defined(PySHMEM_HAVE_shmem_team_t)
#error shmem4py would take this for another library
#endif
#if defined(I) || defined(complex)
#error complex.h was included
#endif
#ifndef __cplusplus
int true, false, bool;
#endif

#define HOLDS(NAME, CONDITION) typedef char NAME[(CONDITION) ? 1 : -1]
#define DISJOINT(A, B) ((A) != 0 && (B) != 0 && ((A) & (B)) == 0)

HOLDS(team_config_is_one_int, sizeof(shmem_team_config_t) == sizeof(int));
HOLDS(name_fits, sizeof(_SHMEM_VENDOR_STRING) <= _SHMEM_MAX_NAME_LEN);
HOLDS(levels_ascend, (SHMEM_THREAD_SINGLE < SHMEM_THREAD_FUNNELED) &&
                         (SHMEM_THREAD_FUNNELED < SHMEM_THREAD_SERIALIZED) &&
                         (SHMEM_THREAD_SERIALIZED < SHMEM_THREAD_MULTIPLE));
HOLDS(options_combine, DISJOINT(SHMEM_CTX_SERIALIZED, SHMEM_CTX_PRIVATE) &&
                           DISJOINT(SHMEM_CTX_SERIALIZED | SHMEM_CTX_PRIVATE, SHMEM_CTX_NOSTORE));
HOLDS(hints_combine, DISJOINT(SHMEM_MALLOC_ATOMICS_REMOTE, SHMEM_MALLOC_SIGNAL_REMOTE));
HOLDS(sync_value_is_zero, _SHMEM_SYNC_VALUE == 0);

// Declaring one array with two sizes is an error.
extern long psync[SHMEM_SYNC_SIZE];
#define SAME_SIZE(SIZE) extern long psync[SIZE];
SAME_SIZE(_SHMEM_BARRIER_SYNC_SIZE)
SAME_SIZE(_SHMEM_BCAST_SYNC_SIZE)
SAME_SIZE(_SHMEM_COLLECT_SYNC_SIZE)
SAME_SIZE(_SHMEM_REDUCE_SYNC_SIZE)
SAME_SIZE(SHMEM_ALLTOALL_SYNC_SIZE)
SAME_SIZE(SHMEM_ALLTOALLS_SYNC_SIZE)
double work[_SHMEM_REDUCE_MIN_WRKDATA_SIZE];

// Handles are pointers, and initialize statics.
shmem_team_t teams[] = {SHMEM_TEAM_WORLD, SHMEM_TEAM_SHARED, SHMEM_TEAM_INVALID};
void* contexts[] = {SHMEM_CTX_DEFAULT, SHMEM_CTX_INVALID};
long masks[] = {SHMEM_TEAM_NUM_CONTEXTS, SHMEM_CTX_SESSION_TOTAL_OPS, SHMEM_CTX_SESSION_BATCH};

// Equal cases are an error, and so is falling off the end if shmem_global_exit could return.
int is_comparison(int cmp) {
    switch (cmp) {
        case _SHMEM_CMP_EQ:
        case _SHMEM_CMP_NE:
        case _SHMEM_CMP_GT:
        case _SHMEM_CMP_GE:
        case _SHMEM_CMP_LT:
        case _SHMEM_CMP_LE: return 1;
        default: shmem_global_exit(1);
    }
}

#define shmem_long_g(source, pe) shmem_long_atomic_fetch(source, pe)
#define shmem_long_fadd shmem_long_atomic_fetch_add
#define size 3

long use(long* cell) {
    shmem_sync(0, 0, 1, psync);
    shmem_wait_until(cell, SHMEM_CMP_EQ, 0);
    shmem_signal_add((uint64_t*)cell, 1, 0);
#if defined(__cplusplus) || __STDC_VERSION__ >= 201112L
    shmem_sync(SHMEM_TEAM_WORLD);
    shmem_p(SHMEM_CTX_DEFAULT, cell, shmem_g(cell, shmem_fadd(cell, 1, 0) != 0), 0);
#endif
    return shmem_long_g(cell, 0) + shmem_long_fadd(cell, size, 0);
}
