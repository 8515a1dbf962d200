#include "tools/oshrun/spawner.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <termios.h>

#include <array>
#include <cstdlib>

#include "common/launch/control_channel.h"
#include "common/launch/reconnection.h"
#include "tools/oshrun/program.h"

namespace quietus::oshrun {
namespace {

constexpr int files_of_a_child = 4;

void set_number(const char* name, int value) { setenv(name, std::to_string(value).c_str(), 1); }

Descriptor open_null() { return Descriptor(checked(open("/dev/null", O_RDONLY | O_CLOEXEC), "open /dev/null")); }

void connect_pipe(Descriptor& ours, Descriptor& theirs) {
    std::array<int, 2> ends{};
    checked(pipe2(ends.data(), O_CLOEXEC), "create a pipe for a PE");
    ours = Descriptor(ends[0]);
    theirs = Descriptor(ends[1]);
}

// When oshrun prints to a terminal, so must the PE, or stdio would keep its lines until a buffer is full.
bool connect_terminal(Descriptor& ours, Descriptor& theirs) {
    constexpr int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
    termios mode{};
    if (tcgetattr(STDOUT_FILENO, &mode) != 0) return false;
    ours = Descriptor(posix_openpt(flags));
    if (!ours || unlockpt(ours.get()) != 0) return false;
    theirs = Descriptor(ioctl(ours.get(), TIOCGPTPEER, flags));
    if (winsize size{}; ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0) ioctl(theirs.get(), TIOCSWINSZ, &size);
    mode.c_oflag &= ~static_cast<tcflag_t>(OPOST);
    return tcsetattr(theirs.get(), TCSANOW, &mode) == 0;
}

}  // namespace

rlimit make_room_for_pes(int pes, int files_per_pe) {
    constexpr rlim_t other_files = 32;
    rlimit original{};
    getrlimit(RLIMIT_NOFILE, &original);
    const rlim_t needed = static_cast<rlim_t>(files_per_pe) * static_cast<rlim_t>(pes) + other_files;
    if (needed > original.rlim_max) {
        throw Error(std::to_string(pes) + " PEs need " + std::to_string(needed) +
                    " open files, but the hard limit (ulimit -Hn) is " + std::to_string(original.rlim_max));
    }
    const rlimit raised{original.rlim_max, original.rlim_max};
    setrlimit(RLIMIT_NOFILE, &raised);
    return original;
}

size_t JobPlan::program_of(int pe) const {
    size_t index = 0;
    while (pe >= programs[index].pes) pe -= programs[index++].pes;
    return index;
}

Spawner::Spawner(const JobPlan& plan, const sigset_t& signal_mask)
    : plan_(plan),
      signal_mask_(signal_mask),
      file_limit_(make_room_for_pes(plan.pes, files_of_a_child)),
      no_input_(open_null()),
      pmi_number_(open_null()),
      control_number_(open_null()) {
    // What an outer launcher has set is about oshrun, not about the PEs.
    for (const char* name : {"PMIX_NAMESPACE", "PMIX_RANK", "PMI_PORT", "PMI_ID", "PMI_JOBID", "PMI_SPAWNED",
                             "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", agent_variable, pe_mark_variable}) {
        unsetenv(name);
    }
    set_number("PMI_FD", pmi_number_.get());
    set_number(control_channel_variable, control_number_.get());
    set_number("PMI_SIZE", plan.pes);
    set_number("MPI_LOCALNRANKS", plan.pes);
}

Spawned Spawner::spawn(int pe) {
    Spawned ours{};
    Spawned theirs{};
    const bool connected = connect_sockets(SOCK_STREAM, ours.pmi, theirs.pmi) &&
                           connect_sockets(SOCK_SEQPACKET, ours.control, theirs.control);
    checked(connected ? 0 : -1, "create a socket for a PE");
    if (!connect_terminal(ours.out, theirs.out)) connect_pipe(ours.out, theirs.out);
    connect_pipe(ours.err, theirs.err);
    ours.pid = checked(fork(), "start a process for a PE");
    if (ours.pid == 0) become_pe(pe, theirs);
    return ours;
}

void Spawner::become_pe(int pe, const Spawned& ends) const {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != supervisor_) _exit(EXIT_FAILURE);
    if (pe != 0) dup2(no_input_.get(), STDIN_FILENO);
    dup2(ends.out.get(), STDOUT_FILENO);
    dup2(ends.err.get(), STDERR_FILENO);
    dup2(ends.pmi.get(), pmi_number_.get());
    dup2(ends.control.get(), control_number_.get());
    set_number("PMI_RANK", pe);
    set_number("MPI_LOCALRANKID", pe);
    if (!plan_.cpus.empty()) bind_to(plan_.cpus[static_cast<size_t>(pe)]);
    setrlimit(RLIMIT_NOFILE, &file_limit_);
    sigprocmask(SIG_SETMASK, &signal_mask_, nullptr);
    const PlannedProgram& program = plan_.programs[plan_.program_of(pe)];
    const std::string& directory = program.given.directory;
    set_variables(program.given.exports);
    if (!directory.empty()) setenv("PWD", directory.c_str(), 1);
    if (directory.empty() || chdir(directory.c_str()) == 0) execute(program.file, program.given.command);
    exit_unable_to_run(program.file, ends.control.get());
}

}  // namespace quietus::oshrun
