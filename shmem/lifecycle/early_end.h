// How the other PEs learn that one of them is ending the job, and what they do about it.
#pragma once

#include "shmem/watch/control.h"

namespace quietus {

class EarlyEnd {
public:
    EarlyEnd(spml::Fabric& fabric, Control& control);
    // After the loop has stopped.
    void close();

    // This PE is about to have the launcher abort the job: nobody should report its loss.
    void announce_failure(int status);
    void note_ending_elsewhere();

    // Has every PE flush its output, and waits a bounded time for that. Returns the status that the job has chosen.
    // `can_send` is false when this thread may be holding a worker's lock.
    int begin_global_exit(int status, bool can_send);
    // Ends this process and the others.
    [[noreturn]] void finish_global_exit();

private:
    enum class Stage : int { running, failing, flushing, leaving };
    // In the machine's table.
    struct Shared {
        std::atomic<Stage> stage;
        std::atomic<int> status;  // plus one; zero until it is known
        std::atomic<int> warned;
        std::atomic<int> flushed;
    };

    void reach(Stage stage, std::optional<int> status);
    int status() const;
    bool all_flushed() const { return shared_.flushed == fabric_.machine().size(); }
    void warn_other_machines();
    void flush();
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
    std::vector<int> askers_;
};

}  // namespace quietus
