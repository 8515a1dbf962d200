#include "tools/oshrun/verdict.h"

#include <sys/wait.h>

#include "tools/oshrun/system.h"

namespace quietus::oshrun {
namespace {

// Programs often let PE 0 print the reason, and every PE exit.
constexpr double grace_in_step = 0.1;
// Before init the PEs have not met, and may be further apart.
constexpr double grace_before_init = 0.5;
constexpr double grace_of_global_exit = 0.5;

std::string name_pe(int pe) { return "PE " + std::to_string(pe); }

}  // namespace

std::string name_signal(int number) { return "signal " + std::to_string(number) + " (" + strsignal(number) + ")"; }

Verdict judge_exit(int pe, const Progress& progress, int pmi_sessions, int wait_status) {
    const bool started = progress.starts > 0;
    // Quietus closes its own session only at exit, and need not get that far once it has finalized.
    const bool in_mpi = pmi_sessions > (started ? 1 : 0);
    const bool needed = progress.in_library || in_mpi;
    const bool ends_job = needed || !started;

    if (WIFSIGNALED(wait_status)) {
        const int number = WTERMSIG(wait_status);
        return {status_of_signal(number),
                name_pe(pe) + " was killed by " + name_signal(number) + (WCOREDUMP(wait_status) ? ", core dumped" : ""),
                ends_job ? std::optional(0.0) : std::nullopt};
    }
    const int status = WEXITSTATUS(wait_status);
    if (progress.global_exit) return judge_abort(pe, progress, status);
    if (status == 0 && !needed) return {};

    Verdict verdict{status == 0 ? 1 : status, name_pe(pe) + " exited with status " + std::to_string(status), {}};
    if (needed) verdict.sentence += progress.in_library ? " without finalizing" : " without finalizing MPI";
    if (progress.explained) verdict.sentence.clear();
    if (ends_job) verdict.grace = needed ? grace_in_step : grace_before_init;
    return verdict;
}

Verdict judge_abort(int pe, const Progress& progress, int status) {
    const std::string code = std::to_string(status);
    Verdict verdict{static_cast<unsigned char>(status), name_pe(pe) + " aborted the job with status " + code,
                    grace_in_step};
    if (progress.global_exit) {
        verdict.sentence = status == 0 ? "" : name_pe(pe) + " called shmem_global_exit with status " + code;
        verdict.grace = grace_of_global_exit;
    } else if (progress.in_library) {
        verdict.sentence = name_pe(pe) + " exited with status " + code + " without finalizing";
    }
    if (progress.explained) verdict.sentence.clear();
    return verdict;
}

std::optional<Verdict> judge_absence(int pe, const Progress& absent, const Progress& waiter) {
    if (absent.starts == 0) {
        return Verdict{1, name_pe(pe) + " exited without calling shmem_init, while other PEs wait for it", 0.0};
    }
    // Then the waiter is in a fence of the same teardown, which has a time limit.
    if (waiter.in_library && waiter.starts <= absent.starts) return std::nullopt;
    return Verdict{1, name_pe(pe) + " has finalized and exited, while other PEs go on and wait for it", 0.0};
}

}  // namespace quietus::oshrun
