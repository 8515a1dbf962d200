// Starting and ending, the heap, teams and contexts.
#include <cstdlib>

#include "races/report/report.h"
#include "races/routines/checks.h"
#include "races/rules/pending.h"

namespace quietus::races {
namespace {

int after_init(const Routine& routine, int result = 0, Checker::Job job = Checker::Job::of_launcher) {
    if (!routine.is_outermost()) return result;
    if (Checker::running() == nullptr) Checker::start(job);
    Checker::running()->nesting++;
    pshmem_query_thread(&Checker::running()->thread_level);
    return result;
}

// The PEs of a program in the old style meet at exit, ahead of its earlier handlers, and that is no call to see.
void after_start_pes(const Routine& routine) {
    if (routine) return;  // it does not nest
    after_init(routine);
    atexit([] {
        report_last_races();
        if (Checker* checker = Checker::running()) checker->is_silent = true;
    });
}

void finalize(const Routine& routine, void (*library)()) {
    {
        imply_quiet(routine);
        const CheckedCollective barrier(routine, SHMEM_TEAM_WORLD);
        library();
    }
    if (!routine) return;
    was_postponed(routine);
    if (--routine.checker().nesting != 0) return;
    PendingCollectives::of_this_pe().forget_all();
    Checker::stop();
}

int status_of_job(int status) {
    report_last_races();
    const Checker* checker = Checker::running();
    return status == 0 && checker != nullptr && checker->board().races != 0 ? race_status : status;
}

// Any routine of the heap: it may give up an `old` block, and may make one of `bytes`.
void* change_heap(const Routine& routine, void* old, size_t bytes, FunctionRef<void*()> library) {
    if (!routine || (old == nullptr && bytes == 0)) return library();
    imply_quiet(routine);
    void* const block = [&] {
        const CheckedCollective barrier(routine, SHMEM_TEAM_WORLD);
        return library();
    }();
    Checker& checker = routine.checker();
    if (old != nullptr && (block != nullptr || bytes == 0)) {
        if (const std::optional<Layout::Block> freed = checker.layout->block_of(old)) {
            if (!was_postponed(routine)) routine.thread().record_free(freed->offset, freed->bytes, routine.site());
            checker.layout->remove_block(*freed);
        }
        if (block != nullptr) pshmem_sync_all();  // nobody may use the new block while the old one's past is erased
    }
    if (block != nullptr) checker.layout->add_block(block, bytes, routine.site());
    checker.file.zone(checker.pe).end_of_use = checker.layout->end_of_use();
    return block;
}

size_t array_bytes(size_t count, size_t size) {
    size_t bytes = 0;
    return __builtin_mul_overflow(count, size, &bytes) ? SIZE_MAX : bytes;
}

void* add_neighbour(const Routine& routine, shmem_team_t team, const void* own, int rank, void* theirs) {
    if (!routine || theirs == nullptr) return theirs;
    const int pe = team == SHMEM_TEAM_WORLD ? rank : pshmem_team_translate_pe(team, rank, SHMEM_TEAM_WORLD);
    routine.checker().layout->add_neighbour(pe, own, theirs);
    return theirs;
}

int split(const Routine& routine, shmem_team_t parent, std::initializer_list<shmem_team_t*> teams,
          FunctionRef<int()> library) {
    const CheckedCollective check(routine, parent);
    const int result = library();
    if (result != 0 || check.turn() == nullptr) return result;
    int axis = 0;
    for (const shmem_team_t* team : teams) routine.checker().handles.add_team(*team, *check.turn(), axis++);
    return result;
}

void destroy_team(const Routine& routine, shmem_team_t team, void (*library)(shmem_team_t)) {
    if (!routine) return library(team);
    for (const unsigned context : routine.checker().handles.remove_team(team)) imply_quiet(routine, context);
    library(team);
    PendingCollectives::of_this_pe().complete_on(routine.thread(), team);
}

int add_context(const Routine& routine, shmem_team_t team, const shmem_ctx_t* ctx, int result) {
    if (routine && result == 0) routine.checker().handles.add_context(*ctx, team);
    return result;
}

void destroy_context(const Routine& routine, shmem_ctx_t ctx, void (*library)(shmem_ctx_t)) {
    const CheckedOrdering quiet(routine, ctx, Ordering::quiet);
    if (routine) routine.checker().handles.remove_context(ctx);
    library(ctx);
}

}  // namespace

ROUTINE(void, shmem_init, (), library(); after_init(routine))
ROUTINE(int, shmem_init_thread, (int level, int* provided), return after_init(routine, library(level, provided)))
ROUTINE(int, shmemx_init_group,
        (int pe, int npes, int (*allgather)(const void*, void*, size_t, void*), void* arg, int level, int* provided),
        return after_init(routine, library(pe, npes, allgather, arg, level, provided), Checker::Job::group))
ROUTINE(void, start_pes, (int npes), library(npes); after_start_pes(routine))
ROUTINE(void, shmem_finalize, (), finalize(routine, library))

// It has no frame, for the program's exit handlers run inside it.
EXPORTED void pshmem_global_exit(int status) {
    NEXT(pshmem_global_exit)(status_of_job(status));
    __builtin_unreachable();
}
EXPORTED [[gnu::alias("pshmem_global_exit")]] void shmem_global_exit(int status);

#define HEAP_ROUTINE(NAME, PARAMETERS, OLD, BYTES, ...) \
    ROUTINE(void*, NAME, PARAMETERS, return change_heap(routine, OLD, BYTES, [&] { return library(__VA_ARGS__); }))
#define HEAP_ROUTINES(MALLOC, ALIGN, REALLOC, FREE)                                      \
    HEAP_ROUTINE(MALLOC, (size_t size), nullptr, size, size)                             \
    HEAP_ROUTINE(ALIGN, (size_t alignment, size_t size), nullptr, size, alignment, size) \
    HEAP_ROUTINE(REALLOC, (void* ptr, size_t size), ptr, size, ptr, size)                \
    ROUTINE(void, FREE, (void* ptr), change_heap(routine, ptr, 0, [&]() -> void* { return library(ptr), nullptr; }))

HEAP_ROUTINES(shmem_malloc, shmem_align, shmem_realloc, shmem_free)
HEAP_ROUTINES(shmalloc, shmemalign, shrealloc, shfree)
HEAP_ROUTINE(shmem_malloc_with_hints, (size_t size, long hints), nullptr, size, size, hints)
HEAP_ROUTINE(shmem_calloc, (size_t count, size_t size), nullptr, array_bytes(count, size), count, size)

ROUTINE(void*, shmem_ptr, (const void* dest, int pe),
        return add_neighbour(routine, SHMEM_TEAM_WORLD, dest, pe, library(dest, pe)))
ROUTINE(void*, shmem_team_ptr, (shmem_team_t team, const void* dest, int pe),
        return add_neighbour(routine, team, dest, pe, library(team, dest, pe)))

ROUTINE(int, shmem_team_split_strided,
        (shmem_team_t parent, int start, int stride, int size, const shmem_team_config_t* config, long mask,
         shmem_team_t* team),
        return split(routine, parent, {team}, [&] { return library(parent, start, stride, size, config, mask, team); }))
ROUTINE(int, shmem_team_split_2d,
        (shmem_team_t parent, int width, const shmem_team_config_t* row_config, long row_mask, shmem_team_t* row,
         const shmem_team_config_t* column_config, long column_mask, shmem_team_t* column),
        return split(routine, parent, {row, column}, [&] {
            return library(parent, width, row_config, row_mask, row, column_config, column_mask, column);
        }))
ROUTINE(void, shmem_team_destroy, (shmem_team_t team), destroy_team(routine, team, library))

ROUTINE(int, shmem_ctx_create, (long options, shmem_ctx_t* ctx),
        return add_context(routine, SHMEM_TEAM_WORLD, ctx, library(options, ctx)))
ROUTINE(int, shmem_team_create_ctx, (shmem_team_t team, long options, shmem_ctx_t* ctx),
        return add_context(routine, team, ctx, library(team, options, ctx)))
ROUTINE(void, shmem_ctx_destroy, (shmem_ctx_t ctx), destroy_context(routine, ctx, library))

}  // namespace quietus::races
