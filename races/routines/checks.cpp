#include "races/routines/checks.h"

#include <exception>

namespace quietus::races {
namespace {

// Empty for a call that is not checked, or that the library will refuse. Puts `atomicity` into the context's domain.
std::optional<Operation> operation_of(const Routine& routine, shmem_ctx_t ctx, int rank,
                                      Atomicity* atomicity = nullptr) {
    const std::optional<Context> context = routine ? routine.checker().handles.context(ctx) : std::nullopt;
    if (!context || !context->team.has_rank(rank)) return std::nullopt;
    if (atomicity != nullptr && context->team.in_shared_domain) *atomicity = atomicity->in_shared_domain();
    return Operation(routine.thread(), routine.site(), context->number, context->team.pe(rank));
}

Extent optional_buffer(const void* start, size_t count, size_t size) {
    return start == nullptr ? Extent() : Extent::of(start, count, size);
}

size_t times(size_t count, int members) { return count > Extent::largest ? SIZE_MAX : count * members; }

}  // namespace

void check_put(const Routine& routine, shmem_ctx_t ctx, int pe, const void* dest, const void* source, size_t count,
               size_t size, Blocking blocking) {
    if (auto operation = operation_of(routine, ctx, pe)) {
        operation->put(Extent::of(dest, count, size), optional_buffer(source, count, size), blocking);
    }
}

void check_get(const Routine& routine, shmem_ctx_t ctx, int pe, const void* dest, const void* source, size_t count,
               size_t size, Blocking blocking) {
    if (auto operation = operation_of(routine, ctx, pe)) {
        operation->get(optional_buffer(dest, count, size), Extent::of(source, count, size), blocking);
    }
}

void check_put_signal(const Routine& routine, shmem_ctx_t ctx, int pe, const void* dest, const void* source,
                      size_t count, size_t size, const uint64_t* signal, uint64_t value, int signal_operation,
                      Blocking blocking) {
    Atomicity atomicity = Atomicity::of<uint64_t>();
    if (auto operation = operation_of(routine, ctx, pe, &atomicity)) {
        operation->put_signal(
            Extent::of(dest, count, size), Extent::of(source, count, size), Extent::of(signal, 1, sizeof *signal),
            signal_operation == SHMEM_SIGNAL_SET ? std::optional(value) : std::nullopt, atomicity, blocking);
    }
}

void check_strided(const Routine& routine, shmem_ctx_t ctx, int pe, const void* dest, const void* source,
                   const Strides& strides, size_t blocks, size_t size,
                   void (Operation::*transfer)(const Extent&, const Extent&, Blocking)) {
    if (auto operation = operation_of(routine, ctx, pe)) {
        (*operation.*transfer)(Extent::strided(dest, strides.dest, strides.block, blocks, size),
                               Extent::strided(source, strides.source, strides.block, blocks, size), Blocking::yes);
    }
}

void check_atomic(const Routine& routine, shmem_ctx_t ctx, int pe, Word word, bool writes, const void* result) {
    if (auto operation = operation_of(routine, ctx, pe, &word.atomicity)) {
        operation->start_atomic(Extent::of(word.address, 1, word.size), word.atomicity, writes,
                                optional_buffer(result, 1, word.size));
    }
}

CheckedFetch::CheckedFetch(const Routine& routine, shmem_ctx_t ctx, int pe, Word word, bool writes)
    : operation_(operation_of(routine, ctx, pe, &word.atomicity)), word_(Extent::of(word.address, 1, word.size)) {
    if (operation_) operation_->begin_fetch(word_, word.atomicity, writes);
}

CheckedFetch::~CheckedFetch() {
    if (operation_) operation_->end_fetch(word_);
}

CheckedWatch::CheckedWatch(const Routine& routine, const void* flags, size_t size, size_t count, const int* status)
    : routine_(routine), flags_(Extent::of(flags, count, size)), status_(status) {}

CheckedWatch::~CheckedWatch() {
    if (!routine_) return;
    const std::optional<Place> first = routine_.checker().layout->place_of(flags_.address, flags_.span());
    const size_t size = flags_.element_size;
    const auto observe = [&](size_t index) {
        routine_.thread().observe({first->pe, first->offset + index * size}, size, value_);
    };
    if (!first) return;
    if (only_ != SIZE_MAX) observe(only_);
    for (size_t index = 0; only_ == SIZE_MAX && index < flags_.span() / size; index++) {
        if (status_ == nullptr || status_[index] == 0) observe(index);
    }
}

CheckedOrdering::CheckedOrdering(const Routine& routine, shmem_ctx_t ctx, Ordering::Kind kind) {
    const std::optional<Context> context = routine ? routine.checker().handles.context(ctx) : std::nullopt;
    if (context) ordering_.emplace(routine.thread(), routine.site(), context->number, kind);
}

CheckedOrdering::CheckedOrdering(const Routine& routine, shmem_ctx_t ctx, const int* ranks, size_t count) {
    const std::optional<Context> context = routine ? routine.checker().handles.context(ctx) : std::nullopt;
    if (!context || ranks == nullptr || count == 0 || count > Extent::largest) return;
    Vector<int> pes;
    for (const int rank : std::span(ranks, count)) {
        if (!context->team.has_rank(rank)) return;
        pes.push_back(context->team.pe(rank));
    }
    ordering_.emplace(routine.thread(), routine.site(), context->number, Ordering::quiet, pes);
}

CheckedOrdering::~CheckedOrdering() {
    if (ordering_) ordering_->finish();
}

void imply_quiet(const Routine& routine, unsigned context) {
    if (!routine) return;
    Ordering ordering(routine.thread(), routine.site(), context, Ordering::quiet);
    if (context == default_context && ordering.awaits_fetches()) pshmem_quiet();
    ordering.finish();
}

Extent Buffering::read(const Team& team, int own_pe) const {
    switch (shape) {
        case none: return {};
        case broadcast:
        case broadcast_to_others:
            return team.has_rank(root) && team.pe(root) == own_pe ? Extent::of(source, count, size) : Extent();
        case alltoall: return Extent::strided(source, source_stride, 1, times(count, team.size), size);
        default: return Extent::of(source, count, size);
    }
}

Extent Buffering::written(const Team& team, int own_pe) const {
    switch (shape) {
        case none: return {};
        case broadcast_to_others: return team.pe(root) == own_pe ? Extent() : Extent::of(dest, count, size);
        case fcollect:
        case alltoall: return Extent::strided(dest, dest_stride, 1, times(count, team.size), size);
        default: return Extent::of(dest, count, size);
    }
}

bool was_postponed(const Routine& routine) {
    if (!routine || !quietus_checker_services.has_postponed_calls()) return false;
    // Without an exception, either an earlier call has said so, or the PE is exiting with a failure.
    if (std::uncaught_exceptions() != 0)
        routine.checker().expect_unseen_order("a collective that an exception has put off");
    return true;
}

CheckedCollective::CheckedCollective(const Routine& routine, shmem_team_t team, const Buffering& buffering)
    : routine_(routine), buffering_(buffering) {
    if (const std::optional<Turn> turn = routine ? routine.checker().handles.next_turn(team) : std::nullopt)
        enter(*turn);
}

CheckedCollective::CheckedCollective(const Routine& routine, const ActiveSet& set, const Buffering& buffering)
    : routine_(routine), buffering_(buffering) {
    if (!routine || set.start < 0 || set.size < 1 || set.log_stride < 0) return;
    const int log_stride = set.size == 1 ? 0 : std::min(set.log_stride, 30);
    if (set.start + (int64_t{set.size - 1} << log_stride) >= routine.checker().pes) return;
    uint64_t id = mix(mix(set.start, log_stride), set.size);
    // As in the library, only then may two collectives on one set be under way, told apart by their pSync.
    if (routine.checker().thread_level == SHMEM_THREAD_MULTIPLE) {
        id = mix(id, routine.checker().layout->offset_of(address_of(set.sync), 1).value_or(0));
    }
    enter(routine.checker().handles.next_turn(Team{id, set.start, 1 << log_stride, set.size}));
}

void CheckedCollective::enter(const Turn& turn) {
    meeting_.emplace(routine_.thread(), routine_.site(), turn, buffering_.read(turn.team, routine_.checker().pe));
}

CheckedCollective::~CheckedCollective() {
    if (!meeting_) return;
    if (buffering_.shape == Buffering::collect) buffering_.count = meeting_->contributions() / buffering_.size;
    meeting_->leave(routine_.thread(), buffering_.written(meeting_->turn().team, routine_.checker().pe));
}

}  // namespace quietus::races
