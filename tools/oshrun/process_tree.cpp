#include "tools/oshrun/process_tree.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <optional>
#include <vector>

#include "common/launch/deadline.h"
#include "common/launch/pmi_line.h"
#include "tools/oshrun/system.h"

namespace quietus::oshrun {
namespace {

struct ProcessStatus {
    pid_t parent = 0;
    unsigned flags = 0;
    unsigned long caught_signals = 0;
    std::optional<int> wait_status;  // once it has ended
};

std::optional<ProcessStatus> status_of(pid_t pid) {
    const Descriptor file(open(("/proc/" + std::to_string(pid) + "/stat").c_str(), O_RDONLY | O_CLOEXEC));
    std::array<char, 1024> text{};
    if (!file || read(file.get(), text.data(), text.size() - 1) <= 0) return std::nullopt;
    const char* after_name = strrchr(text.data(), ')');
    ProcessStatus status;
    if (after_name == nullptr ||
        sscanf(after_name, ") %*c %d %*d %*d %*d %*d %u", &status.parent, &status.flags) != 2) {
        return std::nullopt;
    }
    constexpr int fields_before_caught_signals = 32;  // counted from the name
    const char* field = after_name;
    for (int i = 0; i < fields_before_caught_signals && field != nullptr; i++) field = strchr(field + 1, ' ');
    if (field != nullptr) status.caught_signals = strtoul(field, nullptr, 10);
    constexpr int fields_from_there_to_exit_status = 18;
    for (int i = 0; i < fields_from_there_to_exit_status && field != nullptr; i++) field = strchr(field + 1, ' ');
    if (after_name[2] == 'Z' && field != nullptr) status.wait_status = static_cast<int>(strtol(field, nullptr, 10));
    return status;
}

// Under the /proc of another PID namespace, the numbers would be those of strangers.
bool proc_is_ours() {
    std::array<char, 32> self{};
    return readlink("/proc/self", self.data(), self.size() - 1) > 0 && pmi::to_integer(self.data()) == getpid();
}

bool has_children() {
    siginfo_t info{};
    return waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

void kill_descendants() {
    constexpr int limit_ms = 5000;
    for (const Deadline deadline(limit_ms); has_children() && !deadline.passed(); poll(nullptr, 0, 10)) {
        for (const pid_t pid : descendants()) kill(pid, SIGKILL);
        while (waitpid(-1, nullptr, WNOHANG) > 0) continue;
    }
}

SignalSetup block_signals() {
    SignalSetup setup{};
    sigemptyset(&setup.handled);
    for (const int number :
         {SIGINT, SIGTERM, SIGQUIT, SIGUSR1, SIGUSR2, SIGCHLD, SIGCONT, orphaned_signal(), relay_signal()}) {
        sigaddset(&setup.handled, number);
    }
    if (!is_ignored(SIGHUP)) sigaddset(&setup.handled, SIGHUP);  // ignored under nohup
    if (!is_ignored(SIGTSTP)) sigaddset(&setup.handled, SIGTSTP);
    signal(SIGCHLD, SIG_DFL);

    sigset_t blocked = setup.handled;
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &blocked, &setup.original);
    return setup;
}

// A shell stops its loop or script only if the command died of the interrupt.
void die_of_interrupt() {
    sigset_t interrupt;
    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    signal(SIGINT, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &interrupt, nullptr);
    raise(SIGINT);
}

// SIGCONT must come as itself to have its effect, and SIGTSTP must not overtake it or fall behind.
void relay(pid_t supervisor, int number) {
    sigval value{};
    value.sival_int = number;
    if (number == SIGCONT || number == SIGTSTP || sigqueue(supervisor, relay_signal(), value) != 0)
        kill(supervisor, number);
}

// Under another name, the supervisor survives `killall -9 oshrun` long enough to clean up. Nor does `pkill -f oshrun`
// reach both processes, which would look like a signal to the whole group.
void take_other_name(std::span<char*> own_arguments) {
    constexpr std::string_view name = "quietus-job";
    prctl(PR_SET_NAME, name.data());
    const size_t room = strlen(own_arguments[0]);
    for (char* word : own_arguments) memset(word, 0, strlen(word));
    name.copy(own_arguments[0], room);
}

int wait_for(pid_t supervisor, const sigset_t& handled) {
    bool interrupted = false;
    int status = 0;
    for (;;) {
        const int number = sigwaitinfo(&handled, nullptr);
        if (number == SIGCHLD && waitpid(supervisor, &status, WNOHANG) == supervisor) break;
        if (number > 0 && number != SIGCHLD) relay(supervisor, number);
        if (number == SIGTSTP) raise(SIGSTOP);  // so that the shell sees the job stop
        interrupted = interrupted || number == SIGINT;
    }
    if (interrupted && WIFEXITED(status) && WEXITSTATUS(status) == status_of_signal(SIGINT)) die_of_interrupt();
    return status;
}

}  // namespace

int run_supervised(std::span<char*> own_arguments, Orphans orphans,
                   const std::function<int(const SignalSetup&)>& supervise) {
    const SignalSetup signals = block_signals();
    // After `helper & exec oshrun` there are children that are not the job's.
    const bool all_are_ours = orphans == Orphans::adopt && !has_children();
    if (all_are_ours) prctl(PR_SET_CHILD_SUBREAPER, 1);
    const pid_t self = getpid();
    const pid_t supervisor = checked(fork(), "start a process");
    if (supervisor == 0) {
        take_other_name(own_arguments);
        if (orphans == Orphans::adopt) prctl(PR_SET_CHILD_SUBREAPER, 1);
        prctl(PR_SET_PDEATHSIG, orphaned_signal());
        exit(getppid() == self ? supervise(signals) : EXIT_FAILURE);
    }

    const int status = wait_for(supervisor, signals.handled);
    if (WIFEXITED(status) && WEXITSTATUS(status) == 0) return 0;
    if (all_are_ours) kill_descendants();
    if (WIFEXITED(status)) return WEXITSTATUS(status);
    throw Error("the process that supervised the job was killed by signal " + std::to_string(WTERMSIG(status)),
                status_of_signal(WTERMSIG(status)));
}

std::set<pid_t> descendants() {
    std::set<pid_t> found;
    DIR* proc = proc_is_ours() ? opendir("/proc") : nullptr;
    if (proc == nullptr) return found;
    std::map<pid_t, std::vector<pid_t>> children;
    while (const dirent* entry = readdir(proc)) {
        const auto pid = pmi::to_integer<pid_t>(entry->d_name);
        if (const auto status = pid ? status_of(*pid) : std::nullopt) children[status->parent].push_back(*pid);
    }
    closedir(proc);

    for (std::vector<pid_t> unvisited{getpid()}; !unvisited.empty();) {
        const pid_t parent = unvisited.back();
        unvisited.pop_back();
        for (const pid_t child : children[parent]) {
            if (found.insert(child).second) unvisited.push_back(child);
        }
    }
    return found;
}

bool is_ignored(int signal) {
    struct sigaction action {};
    sigaction(signal, nullptr, &action);
    return action.sa_handler == SIG_IGN;
}

bool has_handler(pid_t pid, int signal) {
    const auto status = status_of(pid);
    return status && (status->caught_signals >> (signal - 1) & 1) != 0;
}

std::set<int> statuses_of_ended_children(pid_t parent) {
    std::set<int> statuses;
    for (const pid_t pid : descendants()) {
        const auto status = status_of(pid);
        if (status && status->parent == parent && status->wait_status) statuses.insert(*status->wait_status);
    }
    return statuses;
}

bool is_exiting(pid_t pid) {
    constexpr unsigned pf_exiting = 0x4;
    const auto status = status_of(pid);
    return status && (status->flags & pf_exiting) != 0;
}

}  // namespace quietus::oshrun
