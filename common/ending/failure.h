// Ending the job early: with a sentence for a mistake, or with the program's own status.
#pragma once

#include <atomic>
#include <cstdint>
#include <string>

namespace quietus {

class ProcessManager;

// A failure can happen in any layer, but ending the job well takes things that only the upper layers have. Init sets
// them here as it gets them, and a failure does without those that are null.
struct FailureContext {
    std::atomic<ProcessManager*> manager{nullptr};
    // A flag in the machine's table. The first PE to set it prints its message, and the others keep quiet.
    std::atomic<std::atomic<int>*> speaker{nullptr};
    // This machine's number. Higher ones wait longer to print, so a mistake of all PEs usually gets one line.
    std::atomic<int> turn{-1};
    // Tells the other PEs that the job is ending, so that they do not report this one as lost.
    std::atomic<void (*)(int status)> tell_neighbours{nullptr};
    std::atomic<void (*)()> follow_ending{nullptr};  // ends this PE with its job, and uses no transfer for that
    // Turns a place into "file.c:12, from main.c:5".
    std::atomic<std::string (*)(const void*)> locate_caller{nullptr};
    // Prints what the race checker has found and not yet told, when the PE crashes.
    std::atomic<void (*)()> last_words{nullptr};
};
FailureContext& failure_context();

inline constexpr int failure_status = 1;
inline constexpr int timeout_status = 124;  // as timeout(1) has it

// Prints "quietus: PE n: <current call>: <cause>" and ends the job.
[[noreturn, gnu::cold, gnu::format(printf, 1, 2)]] void fail(const char* format, ...);

// What fail() does before and after it prints, for a caller that prints several lines itself. False means that another
// thread or PE has claimed the right to print, and will end the job.
bool claim_explanation();
void wait_for_turn_to_speak();
[[noreturn]] void end_job(int status);

// For a thread that cannot go on in a job that is ending. It may be the very thread that would have ended this PE, so
// it does that itself, within a limit.
[[noreturn]] void await_end_of_job();

// Aborts the job with `status` after `delay`, whatever this process is stuck in by then.
void end_job_within(uint64_t delay, int status);

// Calls `handler` after `delay` and every second from then on. It takes SIGALRM from the program, so it is only for a
// process that is ending.
void set_alarm(uint64_t delay, void (*handler)(int));

[[noreturn]] void sleep_forever();

}  // namespace quietus
