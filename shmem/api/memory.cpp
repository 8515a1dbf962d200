// Memory management routines.
#include <bit>

#include "common/ending/failure.h"
#include "shmem/api/routine.h"
#include "shmem/call/postponed.h"
#include "shmem/collectives/algorithms.h"
#include "shmem/lifecycle/exit_handlers.h"

using namespace quietus;

namespace {

// The allocator's records are this PE's alone, so they may change while the barrier is under way.
template <class Bookkeeping>
void barrier(Collective kind, size_t bytes, uint64_t other_arguments, const Bookkeeping& bookkeeping) {
    Runtime& job = runtime();
    check_collective_is_allowed();
    job.default_context.complete(spml::Switch::never);
    job.world.meet_during({.kind = kind, .root = static_cast<int32_t>(other_arguments), .bytes = bytes}, bookkeeping);
}

void barrier(Collective kind, size_t bytes, uint64_t other_arguments = 0) {
    barrier(kind, bytes, other_arguments, [] {});
}

// Later exit handlers have no other PE to allocate with.
void require_running() {
    if (phase() != Phase::running) fail("called after the PE was finalized at exit");
}

void* allocate(size_t size, size_t alignment) {
    if (size == 0) return nullptr;
    require_running();
    Heap& heap = runtime().heap;
    const bool is_late = heap.can_allocate_late();
    void* block = is_late ? nullptr : heap.allocate(size, alignment);
    barrier(Collective::allocate, size, std::countr_zero(alignment), [&] {
        if (is_late) block = heap.allocate(size, alignment);
    });
    return block;
}

void release(void* block) {
    if (block == nullptr) return;
    Heap& heap = runtime().heap;
    const size_t offset = heap.offset_to_free(block);
    heap.release(offset, [&](const auto& bookkeeping) { barrier(Collective::free, offset, 0, bookkeeping); });
}

void check_alignment(size_t alignment) {
    if (!std::has_single_bit(alignment)) fail("the alignment is %zu; it must be a power of two", alignment);
}

// An overflow gives a size that no heap has room for.
size_t saturated_product(size_t count, size_t size) {
    size_t bytes = 0;
    return __builtin_mul_overflow(count, size, &bytes) ? SIZE_MAX : bytes;
}

void* malloc_routine(Site site, size_t size, size_t alignment) {
    const Call call(site);
    if (size != 0) check_alignment(alignment);
    return allocate(size, alignment);
}

void free_routine(Site site, void* block) {
    const Call call(site, Call::releases, -1, 0, block);
    if (!call || block == nullptr) return;
    if (!must_postpone()) return release(block);
    meet_or_postpone({.kind = Collective::free, .bytes = runtime().heap.offset_to_free(block)}, [block] {
        Heap& heap = runtime().heap;
        heap.release(heap.offset_to_free(block), [](const auto& bookkeeping) { bookkeeping(); });
    });
}

void* realloc_routine(Site site, void* block, size_t size) {
    const Call call(site, Call::operation, -1, 0, block);
    if (block == nullptr) return allocate(size, 1);
    require_running();
    if (size == 0) return release(block), nullptr;
    barrier(Collective::reallocate, size, mix(0, runtime().heap.offset_of_block(block)));
    void* moved = runtime().heap.reallocate(block, size);
    barrier(Collective::later_step, 0);
    return moved;
}

}  // namespace

ROUTINE(void*, shmem_malloc, size_t size) { return malloc_routine(HERE, size, 1); }
ROUTINE(void*, shmalloc, size_t size) { return malloc_routine(HERE, size, 1); }
ROUTINE(void*, shmem_align, size_t alignment, size_t size) { return malloc_routine(HERE, size, alignment); }
ROUTINE(void*, shmemalign, size_t alignment, size_t size) { return malloc_routine(HERE, size, alignment); }
ROUTINE(void, shmem_free, void* ptr) { free_routine(HERE, ptr); }
ROUTINE(void, shfree, void* ptr) { free_routine(HERE, ptr); }
ROUTINE(void*, shmem_realloc, void* ptr, size_t size) { return realloc_routine(HERE, ptr, size); }
ROUTINE(void*, shrealloc, void* ptr, size_t size) { return realloc_routine(HERE, ptr, size); }

// Words that others update start a cache line, so that two such blocks never share one.
ROUTINE(void*, shmem_malloc_with_hints, size_t size, long hints) {
    return malloc_routine(HERE, size, hints != 0 ? line_pair : 1);
}

ROUTINE(void*, shmem_calloc, size_t count, size_t size) {
    const Call call(HERE);
    const size_t bytes = saturated_product(count, size);
    if (bytes == 0) return nullptr;
    require_running();
    void* block = runtime().heap.allocate_zeroed(bytes, 1, bytes);
    barrier(Collective::allocate, bytes);
    return block;
}

// Every PE sets aside addresses for the largest count, and touches only those for its own.
ROUTINE(void*, shmemx_calloc_uneven, size_t count, size_t size, size_t alignment, size_t* counts) {
    const Call call(HERE);
    require_running();
    check_collective_is_allowed();
    check_alignment(alignment);
    Runtime& job = runtime();
    check_local_buffer(counts, job.world.size() * sizeof *counts, BufferUse::destination);
    const auto type = static_cast<int32_t>(mix(size, alignment));
    collectives::fcollect(job.world, {.kind = Collective::allocate_uneven, .root = type, .bytes = sizeof count}, counts,
                          &count);
    const size_t largest = saturated_product(*std::max_element(counts, counts + job.world.size()), size);
    void* block = largest != 0 ? job.heap.allocate_zeroed(largest, alignment, count * size) : nullptr;
    barrier(Collective::later_step, 0);
    return block;
}

// The objects of shmemx.hpp ask when they are made, and they may be static.
ROUTINE(size_t, shmemx_query_generation, void) {
    watch_for_failing_exit();
    return Heap::generation();
}
