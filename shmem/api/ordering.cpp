// Memory ordering routines, and distributed locking.
#include "shmem/api/routine.h"
#include "shmem/locks/locks.h"

using namespace quietus;

namespace {

[[gnu::noinline]] void slow_order(shmem_ctx_t ctx, void (spml::Context::*order)(), Site site) {
    if (const Call call(site, Call::synchronizes); call && ctx != SHMEM_CTX_INVALID)
        (context_of(ctx).operations.*order)();
}

template <class Ctx>
[[gnu::always_inline]] inline void fence(Ctx ctx, Here site) {
    if (spml::direct_path.is_only_path.load(std::memory_order_relaxed) && ctx.is_valid()) [[likely]] {
        return release_fence();
    }
    slow_order(ctx.handle(), &spml::Context::fence, site);
}

template <class Ctx>
[[gnu::always_inline]] inline void quiet(Ctx ctx, Here site) {
    if (spml::direct_path.is_only_path.load(std::memory_order_relaxed) && ctx.is_valid()) [[likely]] {
        return full_fence();
    }
    slow_order(ctx.handle(), &spml::Context::quiet, site);
}

template <class Ctx>
[[gnu::always_inline]] inline void local_complete(Ctx ctx, Here site) {
    if (spml::direct_path.is_only_path.load(std::memory_order_relaxed) && ctx.is_valid()) return;
    slow_order(ctx.handle(), &spml::Context::complete_locally, site);
}

void quiet_pes(shmem_ctx_t ctx, const int* pes, size_t count, Site site) {
    const Call call(site, Call::synchronizes);
    if (!call || ctx == SHMEM_CTX_INVALID || count == 0) return;
    Context& context = context_of(ctx);
    check_local_buffer(pes, size_of_array(count, sizeof *pes));
    std::vector<int> targets(count);
    std::transform(pes, pes + count, targets.begin(), [&](int pe) { return world_pe(context, pe); });
    context.operations.quiet(targets);
}

}  // namespace

ROUTINE(void, shmem_fence, void) { fence(DefaultContext(), HERE); }
ROUTINE(void, shmem_ctx_fence, shmem_ctx_t ctx) { fence(NamedContext{ctx}, HERE); }
ROUTINE(void, shmem_quiet, void) { quiet(DefaultContext(), HERE); }
ROUTINE(void, shmem_ctx_quiet, shmem_ctx_t ctx) { quiet(NamedContext{ctx}, HERE); }
ROUTINE_WITH_CONTEXT(void, pe_quiet, (const int* target_pes, size_t npes),
                     quiet_pes(ctx.handle(), target_pes, npes, HERE))
ROUTINE(void, shmemx_local_complete, void) { local_complete(DefaultContext(), HERE); }
ROUTINE(void, shmemx_ctx_local_complete, shmem_ctx_t ctx) { local_complete(NamedContext{ctx}, HERE); }

ROUTINE(void, shmem_set_lock, long* lock) { set_lock(lock, HERE); }
ROUTINE(int, shmem_test_lock, long* lock) { return test_lock(lock, HERE); }
ROUTINE(void, shmem_clear_lock, long* lock) { clear_lock(lock, HERE); }
