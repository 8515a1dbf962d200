// Making sure that no process outlives the job.
//
// oshrun is two processes. The one that the user started only waits, and passes signals on to its child, the
// supervisor, which runs the job. Both adopt orphans, so whichever is killed, the other finds and ends the rest.
#pragma once

#include <sys/types.h>

#include <array>
#include <csignal>
#include <functional>
#include <set>
#include <span>

namespace quietus::oshrun {

// The supervisor gets this one when the process above it dies.
inline int orphaned_signal() { return SIGRTMIN; }
// And this one with the number of a signal that the process above has got.
inline int relay_signal() { return SIGRTMIN + 1; }

// Another launcher runs with these blocked, since oshrun acts on them. Its agents unblock them for the PEs.
inline constexpr std::array signals_kept_from_launcher{SIGINT,  SIGTERM, SIGHUP,  SIGQUIT,
                                                       SIGUSR1, SIGUSR2, SIGTSTP, SIGCONT};

struct SignalSetup {
    sigset_t handled;   // blocked in the supervisor, to be read from a signalfd
    sigset_t original;  // the mask that the PEs should get
};

// What another launcher leaves behind, such as a shared connection of ssh, is not the job's.
enum class Orphans { adopt, leave };

// Runs `supervise` in a child, and returns its status in the calling process. The child erases `own_arguments`.
int run_supervised(std::span<char*> own_arguments, Orphans orphans,
                   const std::function<int(const SignalSetup&)>& supervise);

// Every process below this one, as far as /proc shows them.
std::set<pid_t> descendants();

// Whether this process was started with the signal ignored, which the PEs inherit.
bool is_ignored(int signal);

bool has_handler(pid_t pid, int signal);

// The wait statuses of the children that have ended, and that `parent` has not waited for.
std::set<int> statuses_of_ended_children(pid_t parent);

// Whether the kernel has begun to take the process down.
bool is_exiting(pid_t pid);

}  // namespace quietus::oshrun
