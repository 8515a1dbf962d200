// Ending the job early: with a sentence for a mistake, or with the program's own status.
#pragma once

#include <atomic>
#include <cstdint>
#include <string>

namespace quietus {

class ProcessManager;

// What the layers above lend to a failing PE. Each part may be missing.
struct FailureContext {
    std::atomic<ProcessManager*> manager{nullptr};
    // Shared by the PEs of a machine: the first to set it speaks for them all.
    std::atomic<std::atomic<int>*> speaker{nullptr};
    // Machines speak in this order, so that the first one's abort spares the user the others' lines.
    std::atomic<int> turn{-1};
    std::atomic<void (*)(int status)> tell_neighbours{nullptr};
    std::atomic<std::string (*)(const void*)> locate_caller{nullptr};
    std::atomic<bool> in_forked_child{false};
};
FailureContext& failure_context();

inline constexpr int failure_status = 1;

// Prints "quietus: PE n: <current call>: <cause>" and ends the job.
[[noreturn, gnu::cold, gnu::format(printf, 1, 2)]] void fail(const char* format, ...);

// The two halves of fail(), for a cause of several lines. False: another thread or PE is already explaining.
bool claim_explanation();
[[noreturn]] void end_job(int status);

// Aborts the job with `status` after `delay`, whatever this process is stuck in by then.
void end_job_within(uint64_t delay, int status);

// Calls `handler` after `delay` and every second from then on. It takes SIGALRM from the program, so it is only for a
// process that is ending.
void set_alarm(uint64_t delay, void (*handler)(int));

[[noreturn]] void sleep_forever();

}  // namespace quietus
