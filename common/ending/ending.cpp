#include "common/ending/ending.h"

#include <algorithm>
#include <array>

#include "common/ending/gate.h"
#include "common/threads/current_call.h"

namespace quietus {
namespace {

// What a transition does to the gate, which keeps the program's threads out of the library.
enum class GateAction { none, open, close, note_teardown_complete };

template <class State, class Cause>
struct Transition {
    State from;
    Cause event;
    State to;
    GateAction gate = GateAction::none;
};

// clang-format off
constexpr auto phase_transitions = [] {
    using enum Phase;
    using On = PhaseEvent;
    return std::to_array<Transition<Phase, PhaseEvent>>({
        {before_init,            On::init,          starting,               GateAction::open},
        {finalized,              On::init,          starting,               GateAction::open},
        {starting,               On::init_done,     running},
        {running,                On::teardown,      departing,              GateAction::close},
        {departing,              On::all_have_met,  disconnecting},
        {disconnecting,          On::fence_failed,  disconnecting_unfenced},
        {disconnecting,          On::finalize_done, finalized,              GateAction::note_teardown_complete},
        {disconnecting_unfenced, On::finalize_done, finalized,              GateAction::note_teardown_complete},
        {disconnecting,          On::exit_done,     ended_at_exit,          GateAction::note_teardown_complete},
        {disconnecting_unfenced, On::exit_done,     ended_at_exit,          GateAction::note_teardown_complete},
        {running,                On::global_exit,   exiting_job,            GateAction::close},
        {running,                On::fork,          forked},
        {ended_at_exit,          On::fork,          forked},
        {exiting_job,            On::fork,          forked},
        {starting,               On::fork,          forked_without_library},
        {departing,              On::fork,          forked_without_library},
        {disconnecting,          On::fork,          forked_without_library},
        {disconnecting_unfenced, On::fork,          forked_without_library},
        {finalized,              On::fork,          forked_without_library},
    });
}();

constexpr auto job_transitions = [] {
    using enum JobState;
    using On = JobEvent;
    return std::to_array<Transition<JobState, JobEvent>>({
        {running,          On::news_of_ending,   ending_elsewhere},
        {running,          On::global_exit,      flushing},
        {ending_elsewhere, On::global_exit,      flushing},
        {flushing,         On::all_have_flushed, leaving},
        {running,          On::failure,          aborting},
        {ending_elsewhere, On::failure,          aborting},
        {flushing,         On::failure,          aborting},
    });
}();
// clang-format on

constinit std::atomic<void (*)(Phase)> phase_listener{nullptr};

// The row that was taken, or null.
template <class State, class Cause, size_t rows>
const auto* take_transition(std::atomic<State>& state, Cause event,
                            const std::array<Transition<State, Cause>, rows>& table) {
    for (State from = state;;) {
        const auto* row = std::find_if(table.begin(), table.end(), [&](const Transition<State, Cause>& candidate) {
            return candidate.from == from && candidate.event == event;
        });
        if (row == table.end()) return decltype(row){};
        if (state.compare_exchange_strong(from, row->to)) return row;
    }
}

}  // namespace

bool advance(PhaseEvent event) {
    const auto* row = take_transition(ending_detail::phase, event, phase_transitions);
    if (row == nullptr) return false;
    if (auto* listener = phase_listener.load()) listener(row->to);
    switch (row->gate) {
        case GateAction::open: open_gate(); break;
        case GateAction::close:
            this_thread.closes_gate = true;
            close_gate();
            break;
        case GateAction::note_teardown_complete:
            this_thread.closes_gate = row->to == Phase::ended_at_exit;
            note_teardown_complete();
            break;
        case GateAction::none: break;
    }
    return true;
}

bool advance(JobEvent event) { return take_transition(*ending_detail::job_state, event, job_transitions) != nullptr; }

void on_phase_change(void (*listener)(Phase)) { phase_listener = listener; }

void share_job_state(std::atomic<JobState>& shared) { ending_detail::job_state = &shared; }

void stop_sharing_job_state(std::atomic<JobState>& shared) {
    auto* current = &shared;  // unless a later init has taken over
    ending_detail::job_state.compare_exchange_strong(current, &ending_detail::unshared_job_state);
}

void abort_this_pe_only() {
    ending_detail::unshared_job_state = JobState::aborting;
    ending_detail::job_state = &ending_detail::unshared_job_state;
}

void obey_job_state() {
    const JobState state = job_state();
    if (state == JobState::flushing || state == JobState::leaving) close_gate();
}

}  // namespace quietus
