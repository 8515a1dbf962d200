#include "shmem/lifecycle/teardown.h"

#include "common/ending/ending.h"
#include "common/ending/failure.h"
#include "common/launch/control_channel.h"
#include "common/output/message.h"
#include "common/output/output.h"
#include "common/system/clock.h"
#include "shmem/collectives/algorithms.h"
#include "shmem/lifecycle/early_end.h"
#include "shmem/lifecycle/final_fence.h"
#include "shmem/lifecycle/final_reports.h"
#include "shmem/lifecycle/runtime.h"
#include "shmem/observe/trace.h"
#include "shmem/watch/thread_census.h"
#include "spml/remote_calls.h"

namespace quietus {
namespace {

// Kept for one more cycle when other threads may still hold pointers into it.
Runtime* retired_runtime = nullptr;

// Returns whether any PE has exit handlers left to run, and so will meet the others again.
bool meet_departed_pes(Runtime& job, bool comes_back) {
    job.departures.depart();
    const bool any_comes_back = collectives::any(job.farewell, {Collective::farewell}, comes_back);
    job.departures.all_have_departed();
    return any_comes_back;
}

void disconnect(Runtime& job) {
    const uint64_t limit = from_seconds(job.settings.fence_timeout);
    advance(PhaseEvent::all_have_met);
    FinalFence fence(job.fabric, *failure_context().manager, limit);
    const bool fenced = fence.pass();
    // Without a fence, a peer may be gone before its endpoint is closed. All its data has arrived by then.
    if (!fenced) advance(PhaseEvent::fence_failed);
    job.fabric.close_endpoints(fenced ? limit : std::min(limit, second));
    if (fenced) fence.pass();
}

void destroy(Runtime& job) {
    job.fabric.stop_thread();
    FailureContext& context = failure_context();
    context.tell_neighbours = nullptr;
    context.follow_ending = nullptr;
    context.speaker = nullptr;
    context.turn = -1;
    job.watchdog.close();
    early_end->close();
    job.control.close();
    job.heap.close();
    job.fabric.destroy();
}

void release(Runtime& job) {
    spml::close_direct_path();
    spml::wait_policy = {};
    job.contexts.retire();
    job.teams.retire();
    delete std::exchange(retired_runtime, nullptr);
    if (program_threads().size() == 1) {
        delete std::exchange(early_end, nullptr);
        delete std::exchange(current_runtime, nullptr);
    } else {
        job.fabric.discard_memory();
        retired_runtime = &job;
    }
}

}  // namespace

void tear_down(Teardown kind, Call& call) {
    if (!advance(PhaseEvent::teardown)) {
        while (is_tearing_down()) sleep_for(millisecond);
        return;
    }
    if (job_is_saving()) {  // a PE may have left, and then oshrun kills this one
        flush_all_output();
        tell_oshrun("finalizing");
    }
    Runtime& job = runtime();
    if (kind == Teardown::at_exit) job.nonblocking.require_none_pending();
    job.fabric.background().close();  // a handler that calls exit leaves its drain unfinished
    spml::RemoteCalls* const calls = job.remote_calls;
    if (calls != nullptr) calls->close();
    job.fabric.flush();
    flush_before_waiting();
    while (meet_departed_pes(job, false)) continue;
    if (calls != nullptr) calls->require_all_run();
    call.finish_profile();
    write_final_reports(job);
    if (failure_context().manager.load()->is_group()) trace::close();
    disconnect(job);
    destroy(job);
    if (job.settings.debug) say("finalized %s", kind == Teardown::at_exit ? "at exit" : "by the program");
    if (kind == Teardown::by_finalize) release(job);
    advance(kind == Teardown::at_exit ? PhaseEvent::exit_done : PhaseEvent::finalize_done);
    tell_oshrun("finalized");
}

void complete_and_meet() {
    runtime().fabric.flush();
    flush_before_waiting();
    full_fence();
    meet_departed_pes(runtime(), true);
}

}  // namespace quietus
