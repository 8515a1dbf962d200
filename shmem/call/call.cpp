#include "shmem/call/call.h"

#include "common/ending/failure.h"
#include "common/ending/gate.h"
#include "shmem/call/postponed.h"
#include "shmem/observe/profile.h"
#include "shmem/observe/trace.h"

namespace quietus {
namespace {

bool calls_are_traced = false;
bool calls_are_profiled = false;
std::atomic<bool> calls_are_postponed{false};

void update_ordinary(Phase next) {
    Call::is_ordinary = next == Phase::running && !calls_are_traced && !calls_are_profiled && !calls_are_postponed;
}

// Returns whether the call goes ahead.
bool admit(Phase now, Call::Kind kind) {
    if (now == Phase::running || kind == Call::any_time || kind == Call::annotation) return true;
    switch (now) {
        case Phase::before_init:
        case Phase::starting: fail("called before init; call shmem_init or start_pes first");
        case Phase::forked:
            if (kind == Call::query || kind == Call::releases) return kind == Call::query;
            fail("called in a forked child, which is not a PE; only the process that called init may communicate");
        case Phase::finalized:
        case Phase::forked_without_library:
            if (kind == Call::releases) return false;
            fail("called after shmem_finalize; move the call before it, or call shmem_init again");
        case Phase::ended_at_exit:
        case Phase::exiting_job:
            if (kind != Call::operation) return kind == Call::query;
            [[fallthrough]];
        default:
            if (kind == Call::query) return true;
            if (!this_thread.closes_gate) park();
            return kind == Call::operation;
    }
}

}  // namespace

void observe_calls(bool traced, bool profiled) {
    calls_are_traced = traced;
    calls_are_profiled = profiled;
    on_phase_change(update_ordinary);
}

void note_postponed_calls(bool are_any) {
    calls_are_postponed = are_any;
    update_ordinary(phase());
}

bool has_postponed_calls() { return calls_are_postponed.load(std::memory_order_relaxed); }

void Call::begin_unusual(Kind kind, int target, size_t bytes, const void* address) {
    if (has_postponed_calls()) catch_up_before(kind, target);
    const Phase at_entry = phase();
    const CallRecord call{this_thread.call.name, target, bytes, address, this_thread.call.caller, kind == query};
    if (at_entry != Phase::starting && calls_are_traced) trace::write(call);
    if (!admit(at_entry, kind)) {
        state_ = State::void_call;
    } else if (at_entry == Phase::running && calls_are_profiled && kind != annotation && profile::begin_call(call)) {
        state_ = State::profiled;
    }
}

void Call::record() {
    state_ = State::plain;
    profile::end_call();
}

}  // namespace quietus
