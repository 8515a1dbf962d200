// Whether the job is ending, as the layers that move data ask it.
#pragma once

#include <atomic>

namespace quietus {

// Shared by the PEs of a machine.
struct JobEnding {
    std::atomic<bool> is_ending;
    std::atomic<bool> has_failed;
};
inline constinit JobEnding no_ending{};
inline constinit std::atomic<JobEnding*> job_ending{&no_ending};
inline constinit std::atomic<bool> all_have_met{false};
inline constinit std::atomic<bool> last_fence_failed{false};

// Some PE is ending the job early, by a failure or by shmem_global_exit.
inline bool job_is_ending() { return job_ending.load()->is_ending; }
// It is ending by an abort. UCX is left alone from then on: over TCP, a peer that is gone can crash it.
inline bool job_has_failed() { return job_ending.load()->has_failed; }
inline void note_failure_elsewhere() { job_ending.load()->has_failed = true; }
// All PEs have met in teardown, so a connection that breaks is no news.
inline bool peers_may_leave() { return all_have_met; }
// Nothing keeps the other PEs from ending before this one has closed its connections.
inline bool peers_may_be_gone() { return last_fence_failed || job_is_ending(); }

}  // namespace quietus
