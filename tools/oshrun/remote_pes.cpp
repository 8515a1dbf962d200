#include "tools/oshrun/remote_pes.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>

#include "common/launch/pmi_line.h"
#include "common/settings/settings.h"
#include "tools/oshrun/input.h"
#include "tools/oshrun/process_tree.h"
#include "tools/oshrun/program.h"
#include "tools/oshrun/slurm.h"
#include "tools/oshrun/spawner.h"

namespace quietus::oshrun {
namespace {

constexpr double launcher_check_interval = 0.1;
// The launcher is waiting for a host that it will never hear from, and only has the others' last output to write.
constexpr double patience_after_cut = 1;
constexpr double shell_check_interval = 0.5;
// A remote shell may also leave its command running in the background.
constexpr double patience_after_shell = 8;
constexpr size_t spare_callers = 16;

int take_number(std::string_view& text) { return pmi::to_integer(take_word(text)).value_or(-1); }

// Takes as long wherever the two differ.
bool is_same_secret(std::string_view one, std::string_view other) {
    int difference = one.size() == other.size() ? 0 : 1;
    for (size_t i = 0; i < std::min(one.size(), other.size()); i++) difference |= one[i] ^ other[i];
    return difference == 0;
}

bool output_is_full() {
    std::array<pollfd, 2> outputs{{{STDOUT_FILENO, POLLOUT, 0}, {STDERR_FILENO, POLLOUT, 0}}};
    return poll(outputs.data(), outputs.size(), 0) < static_cast<int>(outputs.size());
}

// A firewall may leave open only the ports on which the launcher is called back. It needs one of them itself.
PortRange open_ports(Launcher launcher) {
    if (launcher == Launcher::srun) return slurm::srun_ports();
    for (const char* name : {"MPIR_CVAR_CH3_PORT_RANGE", "MPICH_PORT_RANGE", "MPIEXEC_PORT_RANGE"}) {
        std::string_view range = variable(name);
        const uint16_t first = pmi::to_integer<uint16_t>(take_word(range, ':')).value_or(0);
        const uint16_t last = pmi::to_integer<uint16_t>(range).value_or(0);
        if (first != 0 && first < last) return {first, last};
    }
    return {};
}

const char* word_for(Launcher launcher) {
    if (launcher == Launcher::srun) return "srun";
    return launcher == Launcher::hydra ? "hydra" : "mpirun";
}

}  // namespace

RemotePes::Caller::Caller(RemotePes& owner, Descriptor socket)
    : link(
          owner.loop_, std::move(socket),
          [&owner, this](std::string_view word, std::string_view arguments) {
              if (pe >= 0) return owner.hear(*this, word, arguments);
              if (word == "input") return owner.send_input(*this, arguments);
              owner.admit(*this, word == "hello" ? arguments : "");
          },
          [&owner, this](bool is_cut) { owner.lose(*this, is_cut); }) {}

RemotePes::RemotePes(Loop& loop, Listener& listener, const Handover& handover, sigset_t signal_mask)
    : loop_(loop),
      listener_(listener),
      launcher_name_(handover.command[0].substr(handover.command[0].rfind('/') + 1)),
      port_(loop, listen_for_agents(open_ports(handover.launcher), contact_), [this] { accept_caller(); }),
      launcher_timer_(loop, [this] { wait_for_launcher(); }),
      shell_timer_(loop, [this] { watch_remote_shells(); }),
      launcher_patience_(Settings().peer_timeout) {
    contact_.launcher = word_for(handover.launcher);
    contact_.pes = handover.pes.value_or(0);
    contact_.has_input = has_input_to_carry();
    if (handover.pes) count(*handover.pes);
    start_launcher(handover, signal_mask);
    if (handover.launcher == Launcher::hydra) shell_timer_.start(shell_check_interval);
}

// A launcher answers a signal by killing the PEs, so it must not see those that are meant for the job. srun takes even
// blocked ones, and leaves the process group instead, unless it has a terminal to read.
void RemotePes::start_launcher(const Handover& handover, sigset_t signal_mask) {
    const rlimit file_limit = make_room_for_pes(handover.pes.value_or(0), 1);
    launcher_ = checked(fork(), "start a process");
    if (launcher_ != 0) return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (handover.launcher == Launcher::srun && isatty(STDIN_FILENO) == 0) setpgid(0, 0);
    if (contact_.has_input) give_up_input();
    for (const int number : signals_kept_from_launcher) sigaddset(&signal_mask, number);
    sigprocmask(SIG_SETMASK, &signal_mask, nullptr);
    setrlimit(RLIMIT_NOFILE, &file_limit);
    set_variables(handover.environment);
    setenv(contact_variable, contact_.text().c_str(), 1);
    execute(handover.command[0], handover.command);
    dprintf(STDERR_FILENO, "oshrun: %s\n", execution_error(handover.command[0], errno).what());
    _exit(status_cannot_run);
}

void RemotePes::count(int pes) {
    agents_.resize(static_cast<size_t>(pes));
    server_.emplace(pes, "oshrun", static_cast<PmiServer::Listener&>(*this));
    listener_.counted(pes);
}

// Anybody can connect, so those who stay silent make room for later callers.
void RemotePes::accept_caller() {
    unknown_callers_.remove_if([](const Caller& caller) { return !caller.link.is_open(); });
    const size_t calls_to_come = (agents_.size() - admitted_.size()) * std::max<size_t>(contact_.addresses.size(), 1);
    if (!agents_.empty() && unknown_callers_.size() >= calls_to_come + spare_callers) unknown_callers_.pop_front();
    Descriptor socket(accept4(port_.fd(), nullptr, nullptr, SOCK_CLOEXEC));
    if (socket) {
        unknown_callers_.emplace_back(*this, std::move(socket)).link.send(contact_.greeting);
    } else if (errno == EMFILE) {
        port_.close();
        listener_.lost({1, "each PE needs an open file here: raise the hard limit (ulimit -Hn)", 0.0});
    }
}

void RemotePes::admit(Caller& caller, std::string_view hello) {
    if (!is_same_secret(take_word(hello), contact_.secret)) return caller.link.close();
    const int pe = take_number(hello);
    const int pes = take_number(hello);
    if (agents_.empty() && pes > 0 && pes <= max_pes) count(pes);
    if (pe < 0 || pe >= std::ssize(agents_) || agent_of(pe) != nullptr) return caller.link.close();
    const int peer_timeout = take_number(hello);
    caller.link.keep_alive(peer_timeout, AgentLink::Side::oshrun);
    caller.pe = pe;
    caller.host = hello;
    agents_[static_cast<size_t>(pe)] = &caller;
    admitted_.splice(admitted_.end(), unknown_callers_,
                     std::ranges::find_if(unknown_callers_, [&](const Caller& other) { return &other == &caller; }));
    if (admitted_.size() == agents_.size()) {
        port_.close();
        unknown_callers_.clear();
    }
    if (is_suspended_) order(pe, "pass_on " + std::to_string(SIGTSTP));
    if (is_ending_ || is_finishing_) order(pe, "signal_everyone " + std::to_string(SIGKILL));
}

void RemotePes::send_input(Caller& caller, std::string_view secret) {
    if (!is_same_secret(secret, contact_.secret) || !std::exchange(contact_.has_input, false))
        return caller.link.close();
    caller.link.send("");
    try {
        Descriptor input(checked(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0), "read standard input"));
        carry_input(std::move(input), caller.link.take_socket());
    } catch (const Error& error) {
        listener_.lost({1, error.what(), 0.0});
    }
}

// Hydra would wait for ever if ssh has failed, or if a host has no oshrun to run. Only the first shows in ssh's status.
void RemotePes::watch_remote_shells() {
    if (launcher_ == 0 || admitted_.size() == agents_.size() || !listener_.goes_on()) return;
    const std::set<int> statuses = statuses_of_ended_children(launcher_);
    const bool has_failed = statuses.size() > statuses.count(0);
    if (!statuses.empty() && done_ == 0) waited_after_shell_ += shell_check_interval;
    if (!has_failed && waited_after_shell_ < patience_after_shell) return shell_timer_.start(shell_check_interval);
    const char* cause = has_failed ? "its remote shell has failed" : "oshrun must have the same path there";
    listener_.lost({1, launcher_name_ + " could not start the PEs of a host: " + cause, 0.0});
}

void RemotePes::hear(Caller& agent, std::string_view word, std::string_view arguments) {
    if (word == "heard") {
        listener_.heard(agent.pe, arguments);
    } else if (word == "pmi" && server_) {
        server_->receive(agent.pe, pmi::from_hex(arguments).value_or(""));
    } else if (word == "connected") {
        agent.is_connected = arguments == "1";
    } else if (word == "exited") {
        const int wait_status = take_number(arguments);
        agent.sessions = take_number(arguments);
        listener_.exited(agent.pe, wait_status);
    } else if (word == "signalled") {
        listener_.signalled(agent.pe, take_number(arguments));
    } else if (word == "not_saving") {
        agent.may_be_saving = false;
        if (!someone_is_saving()) listener_.nobody_is_saving();
    } else if (word == "all_gone") {
        // While the job goes on, the launcher may judge this exit too: only it knows whether Open MPI was finalized.
        if (listener_.goes_on() || is_finishing_) agent.link.close();
        mark_done(agent);
    }
    listener_.changed(agent.pe);
}

void RemotePes::lose(Caller& agent, bool is_cut) {
    if (agent.pe < 0) return;
    if (is_cut) launcher_patience_ = patience_after_cut;
    if (agent.is_done) return;
    const char* cause = is_cut ? "the host does not answer" : "the process that supervised it there was killed";
    listener_.lost({1, "lost PE " + std::to_string(agent.pe) + " on " + agent.host + ": " + cause, 0.0});
    mark_done(agent);
}

void RemotePes::mark_done(Caller& agent) {
    if (!std::exchange(agent.is_done, true)) done_++;
    end_if_all_gone();
}

void RemotePes::end_if_all_gone() {
    const bool more_may_call = (agents_.empty() || admitted_.size() < agents_.size()) && launcher_ != 0;
    if (done_ < admitted_.size() || (more_may_call && !is_ending_)) return;
    if (std::exchange(are_gone_, true)) return;
    if (more_may_call) {  // the launcher may be stuck on the way to a host, and srun has a request to withdraw
        launcher_patience_ = patience_after_cut;
        kill(launcher_, SIGTERM);
    }
    listener_.all_gone();
}

bool RemotePes::reply(int pe, std::string_view line) {
    agent_of(pe)->link.send_pmi(line);
    return true;
}

void RemotePes::order(int pe, const std::string& line) {
    if (Caller* agent = agent_of(pe); agent != nullptr && !agent->is_done) agent->link.send(line);
}

void RemotePes::order_all(const std::string& word, int number) {
    for (const Caller& agent : admitted_) order(agent.pe, word + ' ' + std::to_string(number));
    if (number == SIGUSR1 || number == SIGUSR2) return;
    // The launcher stops too, or it would go on reading the terminal.
    const bool stops = number == SIGTSTP;
    if (std::exchange(is_suspended_, stops) != stops && launcher_ != 0) kill(launcher_, stops ? SIGSTOP : SIGCONT);
    if (stops || number == SIGCONT) return;
    is_ending_ = true;
}

void RemotePes::pass_on(int number) { order_all("pass_on", number); }

void RemotePes::signal_everyone(int number) {
    order_all("signal_everyone", number);
    end_if_all_gone();
}

// An agent whose word is late counts as saving.
bool RemotePes::someone_is_saving() const {
    return std::ranges::any_of(admitted_, [](const Caller& agent) { return agent.may_be_saving && !agent.is_done; });
}

bool RemotePes::is_connected(int pe) const {
    const Caller* agent = agent_of(pe);
    return agent != nullptr && agent->is_connected && !agent->is_done;
}

void RemotePes::reap() {
    int wait_status = 0;
    if (launcher_ == 0 || waitpid(launcher_, &wait_status, WNOHANG) != launcher_) return;
    launcher_ = 0;
    // A launcher that exits with a status has said why.
    Verdict verdict{WEXITSTATUS(wait_status), "", 0.0};
    if (has_killed_launcher_) {
        verdict = {1, launcher_name_ + " did not end with the PEs, so some of their output may be lost", 0.0};
    } else if (WIFSIGNALED(wait_status)) {
        verdict.status = status_of_signal(WTERMSIG(wait_status));
        if (WTERMSIG(wait_status) != SIGPIPE)
            verdict.sentence = launcher_name_ + " was killed by " + name_signal(WTERMSIG(wait_status));
    } else if (verdict.status == 0 && done_ < admitted_.size()) {
        verdict = {1, launcher_name_ + " ended before the PEs", 0.0};
    }
    listener_.launcher_ended(verdict);
    end_if_all_gone();
}

bool RemotePes::finish() {
    if (!std::exchange(is_finishing_, true)) {
        for (Caller& agent : admitted_) agent.link.close();
        launcher_timer_.start(launcher_check_interval);
    }
    return launcher_ == 0;
}

// Time does not count while the launcher is stopped, or held up by a slow reader of its output.
void RemotePes::wait_for_launcher() {
    if (launcher_ == 0) return;
    launcher_waited_ = is_suspended_ || output_is_full() ? 0 : launcher_waited_ + launcher_check_interval;
    if (launcher_waited_ < launcher_patience_) return launcher_timer_.start(launcher_check_interval);
    has_killed_launcher_ = true;
    for (const pid_t pid : descendants()) kill(pid, SIGKILL);
    kill(launcher_, SIGKILL);
}

}  // namespace quietus::oshrun
