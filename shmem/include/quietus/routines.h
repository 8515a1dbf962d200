/*
 * Every routine of OpenSHMEM. This file has no guard: shmem.h includes it with QUIETUS_NAME(name) giving the name
 * itself, and pshmem.h again with it giving the profiling twin.
 */
#include "compiler.h"
#include "constants.h"
#include "families.h"

#ifdef __cplusplus
extern "C" {
#endif

/* clang-format off */

/* Setup, exit and queries. */
QUIETUS_API void QUIETUS_NAME(shmem_init)(void);
QUIETUS_API int QUIETUS_NAME(shmem_init_thread)(int requested, int* provided);
QUIETUS_API void QUIETUS_NAME(shmem_finalize)(void);
QUIETUS_API QUIETUS_NORETURN void QUIETUS_NAME(shmem_global_exit)(int status);
QUIETUS_API void QUIETUS_NAME(shmem_query_initialized)(int* initialized);
QUIETUS_API void QUIETUS_NAME(shmem_query_thread)(int* provided);
QUIETUS_API int QUIETUS_NAME(shmem_my_pe)(void);
QUIETUS_API int QUIETUS_NAME(shmem_n_pes)(void);
QUIETUS_API int QUIETUS_NAME(shmem_pe_accessible)(int pe);
QUIETUS_API int QUIETUS_NAME(shmem_addr_accessible)(const void* addr, int pe);
QUIETUS_API void* QUIETUS_NAME(shmem_ptr)(const void* dest, int pe);
QUIETUS_API void* QUIETUS_NAME(shmem_team_ptr)(shmem_team_t team, const void* dest, int pe);
QUIETUS_API void QUIETUS_NAME(shmem_info_get_version)(int* major, int* minor);
QUIETUS_API void QUIETUS_NAME(shmem_info_get_name)(char* name);
QUIETUS_API void QUIETUS_NAME(shmem_pcontrol)(int level, ...);

/* The symmetric heap. */
QUIETUS_API void* QUIETUS_NAME(shmem_malloc)(size_t size);
QUIETUS_API void* QUIETUS_NAME(shmem_malloc_with_hints)(size_t size, long hints);
QUIETUS_API void* QUIETUS_NAME(shmem_calloc)(size_t count, size_t size);
QUIETUS_API void* QUIETUS_NAME(shmem_align)(size_t alignment, size_t size);
QUIETUS_API void* QUIETUS_NAME(shmem_realloc)(void* ptr, size_t size);
QUIETUS_API void QUIETUS_NAME(shmem_free)(void* ptr);

/* Teams. */
QUIETUS_API int QUIETUS_NAME(shmem_team_my_pe)(shmem_team_t team);
QUIETUS_API int QUIETUS_NAME(shmem_team_n_pes)(shmem_team_t team);
QUIETUS_API int QUIETUS_NAME(shmem_team_get_config)(shmem_team_t team, long config_mask, shmem_team_config_t* config);
QUIETUS_API int QUIETUS_NAME(shmem_team_translate_pe)(shmem_team_t src_team, int src_pe, shmem_team_t dest_team);
QUIETUS_API int QUIETUS_NAME(shmem_team_split_strided)(
    shmem_team_t parent_team, int start, int stride, int size,
    const shmem_team_config_t* config, long config_mask, shmem_team_t* new_team);
QUIETUS_API int QUIETUS_NAME(shmem_team_split_2d)(
    shmem_team_t parent_team, int xrange,
    const shmem_team_config_t* xaxis_config, long xaxis_mask, shmem_team_t* xaxis_team,
    const shmem_team_config_t* yaxis_config, long yaxis_mask, shmem_team_t* yaxis_team);
QUIETUS_API void QUIETUS_NAME(shmem_team_destroy)(shmem_team_t team);

/* Contexts and sessions. */
QUIETUS_API int QUIETUS_NAME(shmem_ctx_create)(long options, shmem_ctx_t* ctx);
QUIETUS_API int QUIETUS_NAME(shmem_team_create_ctx)(shmem_team_t team, long options, shmem_ctx_t* ctx);
QUIETUS_API void QUIETUS_NAME(shmem_ctx_destroy)(shmem_ctx_t ctx);
QUIETUS_API int QUIETUS_NAME(shmem_ctx_get_team)(shmem_ctx_t ctx, shmem_team_t* team);
QUIETUS_API void QUIETUS_NAME(shmem_ctx_session_start)(
    shmem_ctx_t ctx, long options, const shmem_ctx_session_config_t* config, long config_mask);
QUIETUS_API void QUIETUS_NAME(shmem_ctx_session_stop)(shmem_ctx_t ctx);

/* Signals. */
QUIETUS_API void QUIETUS_NAME(shmem_signal_add)(uint64_t* sig_addr, uint64_t signal, int pe);
QUIETUS_API void QUIETUS_NAME(shmem_signal_set)(uint64_t* sig_addr, uint64_t signal, int pe);
QUIETUS_API void QUIETUS_NAME(shmem_ctx_signal_add)(shmem_ctx_t ctx, uint64_t* sig_addr, uint64_t signal, int pe);
QUIETUS_API void QUIETUS_NAME(shmem_ctx_signal_set)(shmem_ctx_t ctx, uint64_t* sig_addr, uint64_t signal, int pe);
QUIETUS_API uint64_t QUIETUS_NAME(shmem_signal_fetch)(const uint64_t* sig_addr);
QUIETUS_API uint64_t QUIETUS_NAME(shmem_signal_wait_until)(uint64_t* sig_addr, int cmp, uint64_t cmp_value);

/* Ordering and synchronization. */
QUIETUS_API void QUIETUS_NAME(shmem_fence)(void);
QUIETUS_API void QUIETUS_NAME(shmem_quiet)(void);
QUIETUS_API void QUIETUS_NAME(shmem_pe_quiet)(const int* target_pes, size_t npes);
QUIETUS_API void QUIETUS_NAME(shmem_ctx_fence)(shmem_ctx_t ctx);
QUIETUS_API void QUIETUS_NAME(shmem_ctx_quiet)(shmem_ctx_t ctx);
QUIETUS_API void QUIETUS_NAME(shmem_ctx_pe_quiet)(shmem_ctx_t ctx, const int* target_pes, size_t npes);
QUIETUS_API void QUIETUS_NAME(shmem_barrier_all)(void);
QUIETUS_API void QUIETUS_NAME(shmem_sync_all)(void);
QUIETUS_API int QUIETUS_NAME(shmem_team_sync)(shmem_team_t team);

/* Locks. */
QUIETUS_API void QUIETUS_NAME(shmem_set_lock)(long* lock);
QUIETUS_API int QUIETUS_NAME(shmem_test_lock)(long* lock);
QUIETUS_API void QUIETUS_NAME(shmem_clear_lock)(long* lock);

/* Deprecated. */
QUIETUS_API void QUIETUS_NAME(start_pes)(int npes);
QUIETUS_API int QUIETUS_NAME(_my_pe)(void);
QUIETUS_API int QUIETUS_NAME(_num_pes)(void);
QUIETUS_API void* QUIETUS_NAME(shmalloc)(size_t size);
QUIETUS_API void* QUIETUS_NAME(shmemalign)(size_t alignment, size_t size);
QUIETUS_API void* QUIETUS_NAME(shrealloc)(void* ptr, size_t size);
QUIETUS_API void QUIETUS_NAME(shfree)(void* ptr);
QUIETUS_API void QUIETUS_NAME(shmem_barrier)(int PE_start, int logPE_stride, int PE_size, long* pSync);
QUIETUS_API void QUIETUS_NAME(shmem_sync)(int PE_start, int logPE_stride, int PE_size, long* pSync);
QUIETUS_API void QUIETUS_NAME(shmem_wait)(long* ivar, long cmp_value);
QUIETUS_API void QUIETUS_NAME(shmem_wait_until)(long* ivar, int cmp, long cmp_value);
QUIETUS_API void QUIETUS_NAME(shmem_clear_cache_inv)(void);
QUIETUS_API void QUIETUS_NAME(shmem_set_cache_inv)(void);
QUIETUS_API void QUIETUS_NAME(shmem_udcflush)(void);
QUIETUS_API void QUIETUS_NAME(shmem_clear_cache_line_inv)(void* dest);
QUIETUS_API void QUIETUS_NAME(shmem_set_cache_line_inv)(void* dest);
QUIETUS_API void QUIETUS_NAME(shmem_udcflush_line)(void* dest);

/* The routines that exist for many types and sizes: see families.h. */
#define QUIETUS_DECLARE(RESULT, GENERIC, NAME, HANDLE, ...) QUIETUS_API RESULT QUIETUS_NAME(NAME)(HANDLE() __VA_ARGS__);
#define QUIETUS_DECLARE_RMA(BITS) \
    QUIETUS_CONTIGUOUS_FAMILY(QUIETUS_DECLARE, , BITS, void) QUIETUS_STRIDED_FAMILY(QUIETUS_DECLARE, , BITS, void)
#define QUIETUS_DECLARE_OLD_EXCHANGES(BITS) QUIETUS_OLD_EXCHANGE_FAMILY(QUIETUS_DECLARE, BITS)

QUIETUS_BEGIN_COMPLEX
QUIETUS_GENERIC_FAMILIES(QUIETUS_DECLARE, QUIETUS_EVERY)
QUIETUS_RMA_SIZES(QUIETUS_DECLARE_RMA)
QUIETUS_CONTIGUOUS_FAMILY(QUIETUS_DECLARE, , mem, void)
QUIETUS_EXCHANGE_FAMILY(QUIETUS_DECLARE, , mem, void)
QUIETUS_COLLECTIVE_SIZES(QUIETUS_DECLARE_OLD_EXCHANGES)
QUIETUS_OLD_INTEGERS(QUIETUS_OLD_WAIT_FAMILY, QUIETUS_DECLARE)
QUIETUS_OLD_INTEGERS(QUIETUS_BITWISE_TO_ALL_FAMILY, QUIETUS_DECLARE)
QUIETUS_OLD_REALS(QUIETUS_MINMAX_TO_ALL_FAMILY, QUIETUS_DECLARE)
QUIETUS_OLD_NUMBERS(QUIETUS_ARITH_TO_ALL_FAMILY, QUIETUS_DECLARE)
QUIETUS_END_COMPLEX

#undef QUIETUS_DECLARE
#undef QUIETUS_DECLARE_RMA
#undef QUIETUS_DECLARE_OLD_EXCHANGES

#ifdef __cplusplus
}
#endif
