// How the other PEs learn that one of them is ending the job, and what they do about it. On its own machine it advances
// the shared JobState and rings the bell, a descriptor that wakes every PE's progress thread.
#pragma once

#include "common/ending/ending.h"
#include "shmem/watch/control.h"

namespace quietus {

class EarlyEnd {
public:
    EarlyEnd(spml::Fabric& fabric, Control& control);
    // After the loop has stopped.
    void close();

    // This PE is about to have the launcher abort the job: nobody should report its loss.
    void announce_failure(int status);

    // Has every PE flush its output, and waits a bounded time for that. Returns the status that the job has chosen.
    // `can_send` is false when this thread may be holding a worker's lock.
    int begin_global_exit(int status, bool can_send);
    // Ends this process and the others.
    [[noreturn]] void finish_global_exit();
    // For a thread that UCX has stopped for good, which may be the progress thread.
    [[noreturn]] void follow_in_place();

private:
    // In the machine's table.
    struct Shared {
        std::atomic<int> status;   // plus one; zero until it is known
        std::atomic<int> warned;   // how many PEs have passed the news on to other machines
        std::atomic<int> flushed;  // how many have flushed their output
    };

    void tell_machine(JobEvent event, std::optional<int> status);
    int status() const;
    bool all_flushed() const { return shared_.flushed == fabric_.machine().size(); }
    void warn_other_machines();
    void flush();
    void take_step(uint64_t heard_at);
    void follow();
    [[noreturn]] void leave() const;

    spml::Fabric& fabric_;
    Control& control_;
    Shared& shared_;
    std::unique_ptr<Event> bell_;
    std::unique_ptr<Event> timer_;
    std::atomic<bool> has_warned_{false};
    std::atomic<bool> has_flushed_{false};
    std::atomic<bool> is_caller_{false};
    bool all_confirmed_ = false;
    uint64_t heard_at_ = 0;
    std::vector<int> askers_;  // callers on other machines, who wait to hear that this one has flushed
};

// Lives as long as the Runtime that it was made for.
inline constinit EarlyEnd* early_end = nullptr;

}  // namespace quietus
