// What the end of one PE means for the job.
#pragma once

#include <optional>
#include <string>

namespace quietus::oshrun {

// What a PE has told oshrun on its control channel.
struct Progress {
    int starts = 0;
    bool in_library = false;  // between `started` and `finalized`
    bool in_group = false;    // between `joined` and `finalized`
    bool explained = false;
    bool global_exit = false;
    bool saved = false;
    bool finalizing = false;

    bool reads_requests() const { return in_library || in_group; }
};

struct Verdict {
    int status = 0;
    std::string sentence;  // empty when there is nothing to add
    // Seconds for which the other PEs may still run, to print their own last words. Without it the job goes on.
    std::optional<double> grace;
};

// `pmi_sessions` counts the libraries that still have the PMI connection open.
Verdict judge_exit(int pe, const Progress& progress, int pmi_sessions, int wait_status);
Verdict judge_abort(int pe, const Progress& progress, int status);
// For a PE that has exited and is not in the barrier where `waiter` is. Nothing if the waiter will give up by itself.
std::optional<Verdict> judge_absence(int pe, const Progress& absent, const Progress& waiter);

// "signal 9 (Killed)".
std::string name_signal(int number);

}  // namespace quietus::oshrun
