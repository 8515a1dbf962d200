// The one owner of "is this job ending, and how far has it come". The gate, the exit handlers, the failure path, the
// watch and the layers that move data all ask here, and only the tables in ending.cpp say what may follow what.
//
// The state has two parts: the Phase of this process, and the JobState, which the PEs of a machine share.
#pragma once

#include <atomic>
#include <cstdint>

namespace quietus {

enum class Phase : uint8_t {
    before_init,
    starting,
    running,
    departing,               // in teardown: completing its operations, and meeting the other PEs
    disconnecting,           // all have met
    disconnecting_unfenced,  // and the launcher's fence has failed
    finalized,               // init may follow again
    ended_at_exit,           // torn down by the exit handler; memory and the direct path are still there
    exiting_job,             // in shmem_global_exit, whose caller runs the exit handlers
    forked,                  // a child of a PE, with a copy of the library's state
    forked_without_library,  // a child of a PE that had finalized, or was in the middle of init or teardown
};

enum class PhaseEvent : uint8_t {
    init,
    init_done,
    teardown,
    all_have_met,
    fence_failed,
    finalize_done,
    exit_done,
    global_exit,
    fork,
};

enum class JobState : uint8_t {
    running,
    ending_elsewhere,  // another machine has said that the job is ending, and has yet to say how
    flushing,          // shmem_global_exit was called: every PE stops its program and flushes its output
    leaving,           // all have flushed, and exit by themselves
    aborting,          // a PE has failed, and the launcher is about to kill the others
};

enum class JobEvent : uint8_t { news_of_ending, global_exit, all_have_flushed, failure };

// False, with nothing changed, if the table has no such transition. Of several threads that try, one succeeds.
// A signal handler may call them.
bool advance(PhaseEvent event);
bool advance(JobEvent event);

namespace ending_detail {
inline constinit std::atomic<Phase> phase{Phase::before_init};
inline constinit std::atomic<JobState> unshared_job_state{JobState::running};
inline constinit std::atomic<std::atomic<JobState>*> job_state{&unshared_job_state};
}  // namespace ending_detail

inline Phase phase() { return ending_detail::phase; }
inline JobState job_state() { return *ending_detail::job_state; }

// `listener` is told each new phase, by the thread that has caused it.
void on_phase_change(void (*listener)(Phase));
// From init until the machine's table goes, the JobState lives there.
void share_job_state(std::atomic<JobState>& shared);
void stop_sharing_job_state(std::atomic<JobState>& shared);
// A signal is about to kill this process. It sees the job as aborting, and leaves it to the launcher to tell the
// others.
void abort_this_pe_only();
// Closes the gate if another PE's shmem_global_exit asks for that.
void obey_job_state();

// Some PE is ending the job early, by a failure or by shmem_global_exit.
inline bool job_is_ending() { return job_state() != JobState::running; }
// It is ending by an abort. UCX is left alone from then on: over TCP, a peer that is gone can crash it.
inline bool job_has_failed() { return job_state() == JobState::aborting; }
// All PEs have met in teardown, so a connection that breaks is no news.
inline bool peers_may_leave() { return phase() == Phase::disconnecting || phase() == Phase::disconnecting_unfenced; }
// Nothing keeps the other PEs from ending before this one has closed its connections.
inline bool peers_may_be_gone() { return phase() == Phase::disconnecting_unfenced || job_is_ending(); }
inline bool is_tearing_down() { return phase() == Phase::departing || peers_may_leave(); }
inline bool is_forked_child() { return phase() == Phase::forked || phase() == Phase::forked_without_library; }

}  // namespace quietus
