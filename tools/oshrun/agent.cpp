#include "tools/oshrun/agent.h"

#include <fcntl.h>
#include <sys/prctl.h>

#include <algorithm>
#include <cmath>

#include "common/launch/clients.h"
#include "common/launch/control_channel.h"
#include "common/launch/pmi_socket.h"
#include "common/launch/reconnection.h"
#include "common/settings/settings.h"
#include "common/system/resources.h"
#include "tools/oshrun/agent_link.h"
#include "tools/oshrun/child_pes.h"
#include "tools/oshrun/input.h"
#include "tools/oshrun/pmi_relay.h"
#include "tools/oshrun/program.h"

namespace quietus::oshrun {
namespace {

constexpr int farewell_limit_ms = 2000;
// Thousands of agents may call at once, and TCP tries again only after seconds.
constexpr double least_time_to_call = 20;

int number_in(const char* name) { return pmi::to_integer(variable(name)).value_or(-1); }

// -1 if the launcher offers PMIx instead.
int launchers_pmi_socket() { return PmiSocket::is_inherited(number_in("PMI_FD")) ? number_in("PMI_FD") : -1; }

void write_whole(int socket, std::string_view bytes) { ::send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL); }

struct Place {
    int rank;
    int pes;
};

// The variables of one launcher may be left over around another.
Place own_place(const Contact& contact) {
    if (contact.launcher == "srun") return {number_in("SLURM_PROCID"), number_in("SLURM_STEP_NUM_TASKS")};
    return {number_in(contact.launcher == "mpirun" ? "PMIX_RANK" : "PMI_RANK"), contact.pes};
}

// The agent's one PE. Its PMI-1 requests go to the launcher or, if that has only PMIx, to oshrun.
class RelayedPe final : public ChildPes {
public:
    RelayedPe(Loop& loop, Signals& signals, Pes::Listener& listener, Place place, AgentLink& oshrun)
        : ChildPes(loop, signals, listener, place.pes),
          rank_(place.rank),
          oshrun_(oshrun),
          has_pmix_(launchers_pmi_socket() < 0),
          launcher_(loop, Descriptor(launchers_pmi_socket()), [this] { pass_reply(); }) {}

    // `input` is empty unless oshrun sends the PE's. Not its socket but a pipe is what `/dev/stdin` can open.
    void start(const std::vector<std::string>& command, const sigset_t& signal_mask, Descriptor input) {
        std::array<int, 2> ends{-1, -1};
        if (input) checked(pipe2(ends.data(), O_CLOEXEC), "create a pipe for a PE");
        const Descriptor their_input(ends[0]);
        Descriptor feed(ends[1]);
        Descriptor pmi;
        Descriptor control;
        Descriptor their_pmi;
        Descriptor their_control;
        const bool connected = connect_sockets(SOCK_SEQPACKET, control, their_control) &&
                               (has_pmix_ || connect_sockets(SOCK_STREAM, pmi, their_pmi));
        checked(connected ? 0 : -1, "create a socket for a PE");
        const pid_t agent = getpid();
        const pid_t pid = checked(fork(), "start a process for a PE");
        if (pid != 0) {
            if (input) carry_input(std::move(input), std::move(feed));
            return adopt(rank_, pid, std::move(pmi), std::move(control));
        }

        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (getppid() != agent) _exit(EXIT_FAILURE);
        if (rank_ != 0) give_up_input();  // Hydra's would never end
        if (their_input) dup2(their_input.get(), STDIN_FILENO);
        if (their_pmi) dup2(their_pmi.get(), launcher_.fd());
        fcntl(their_control.get(), F_SETFD, 0);
        setenv(control_channel_variable, std::to_string(their_control.get()).c_str(), 1);
        setenv(agent_variable, std::string(variable("PMIX_NAMESPACE")).c_str(), 1);
        unsetenv(pe_mark_variable);
        sigprocmask(SIG_SETMASK, &signal_mask, nullptr);
        execute(command[0], command);
        exit_unable_to_run(command[0], their_control.get());
    }

    using ChildPes::send_pmi;
    int open_sessions(int /*pe*/) const override { return relay_.open_sessions(); }

    // Finalizes for the PE. Otherwise the launcher would add its own, wrong account of why the job has ended.
    void say_farewell(bool has_failed) {
        if (has_pmix_ && has_failed && getenv("PMIX_NAMESPACE") != nullptr) {
            std::string error;
            if (ProcessManager* server = connect_pmix(error)) server->finalize();
        }
        if (has_pmix_ || !relay_.has_greeted()) return;
        PmiSocket socket(launcher_.fd());
        const Deadline deadline(farewell_limit_ms);
        socket.send("cmd=finalize\n", deadline);
        while (const auto reply = socket.receive(deadline)) {
            if (reply->command() == "finalize_ack") break;
        }
    }

private:
    void take_pmi(int pe, std::string_view bytes) override {
        const PmiRelay::Actions actions = relay_.take(bytes);
        if (has_pmix_) {
            oshrun_.send_pmi(actions.to_launcher);
        } else if (!actions.to_launcher.empty()) {
            write_whole(launcher_.fd(), actions.to_launcher);
        }
        if (!actions.to_pe.empty()) send_pmi(pe, actions.to_pe);
        if (actions.abort) listener_.heard(pe, "abort " + std::to_string(*actions.abort));
    }

    void pass_reply() {
        Channel::Buffer buffer;
        const std::string_view bytes = launcher_.receive(buffer);
        if (!bytes.empty()) send_pmi(rank_, bytes);
        if (!launcher_.is_open()) close_pmi(rank_);
    }

    const int rank_;
    AgentLink& oshrun_;
    const bool has_pmix_;
    Channel launcher_;
    PmiRelay relay_;
};

class Agent final : private Pes::Listener {
public:
    Agent(const SignalSetup& setup, Place place, Descriptor socket)
        : rank_(place.rank),
          pes_(place.pes),
          signals_(
              loop_, setup, [this](int number) { take_signal(number); }, [this] { pe_.reap(); }),
          oshrun_(
              loop_, std::move(socket), [this](auto word, auto arguments) { obey(word, arguments); },
              [this](bool is_cut) { end(is_cut); }),
          pe_(loop_, signals_, *this, place, oshrun_),
          saving_timer_(loop_,
                        [this] {
                            if (!pe_.someone_is_saving()) oshrun_.send("not_saving");
                        }),
          end_timer_(loop_, [this] { loop_.stop(); }) {}

    int run(const Contact& contact, double peer_timeout, const std::vector<std::string>& command, sigset_t mask,
            Descriptor input) {
        oshrun_.keep_alive(peer_timeout, AgentLink::Side::agent);
        oshrun_.send("hello " + contact.secret + ' ' + std::to_string(rank_) + ' ' + std::to_string(pes_) + ' ' +
                     std::to_string(std::lround(std::ceil(peer_timeout))) + ' ' + host_name());
        for (const int number : signals_kept_from_launcher) sigdelset(&mask, number);
        pe_.start(command, mask, std::move(input));
        loop_.run();
        if (is_abandoned_) {
            pe_.signal_everyone(SIGKILL);
            return EXIT_FAILURE;
        }
        pe_.say_farewell(has_failed_);
        return EXIT_SUCCESS;
    }

private:
    void heard(int /*pe*/, std::string_view packet) override {
        if (packet == "started") changed(rank_);
        oshrun_.send("heard " + std::string(packet));
    }

    void changed(int pe) override {
        if (std::exchange(is_connected_, pe_.is_connected(pe)) != pe_.is_connected(pe))
            oshrun_.send(is_connected_ ? "connected 1" : "connected 0");
    }

    void exited(int pe, int wait_status) override {
        changed(pe);
        has_failed_ = wait_status != 0 || pe_.is_in_library(pe);
        oshrun_.send("exited " + std::to_string(wait_status) + ' ' + std::to_string(pe_.open_sessions(pe)));
    }

    void all_gone() override {
        are_gone_ = true;
        oshrun_.send("all_gone");
        if (is_abandoned_) loop_.stop();
    }

    void obey(std::string_view word, std::string_view arguments) {
        const int number = pmi::to_integer(arguments).value_or(0);
        if (word == "send") pe_.send(rank_, arguments);
        if (word == "pmi") pe_.send_pmi(rank_, pmi::from_hex(arguments).value_or(""));
        if (word == "disconnect") pe_.disconnect(rank_);
        if (word == "signal_everyone") pe_.signal_everyone(number);
        if (word == "pass_on") pe_.pass_on(number);
        if (word == "pass_on" && number == SIGTERM) saving_timer_.start(grace_after_sigterm - spread_of_group_signal);
    }

    // These come from a batch system or the launcher.
    void take_signal(int number) {
        if (number == orphaned_signal()) {
            oshrun_.close();
            end(false);
        } else if (number == SIGUSR1 || number == SIGUSR2 || number == SIGTSTP || number == SIGCONT) {
            pe_.pass_on(number);
        } else {
            oshrun_.send("signalled " + std::to_string(number));
        }
    }

    void end(bool is_cut) {
        if (are_gone_) return loop_.stop();
        if (is_cut) dprintf(STDERR_FILENO, "oshrun: PE %d: lost the link to the host where oshrun runs\n", rank_);
        is_abandoned_ = true;
        pe_.signal_everyone(SIGTERM);
        end_timer_.start(grace_after_sigterm);
    }

    const int rank_;
    const int pes_;
    Loop loop_;
    Signals signals_;
    AgentLink oshrun_;
    RelayedPe pe_;
    Event saving_timer_;
    Event end_timer_;
    bool is_connected_ = true;
    bool has_failed_ = false;
    bool are_gone_ = false;
    bool is_abandoned_ = false;
};

}  // namespace

int run_agent(std::span<char*> own_arguments, const std::vector<std::string>& command) {
    if (command.empty()) throw Error("no program to run; see oshrun --help", status_usage);
    const std::optional<Contact> contact = Contact::parse(variable(contact_variable));
    if (!contact) {
        execute(command[0], command);
        throw execution_error(command[0], errno);
    }
    unsetenv(contact_variable);
    unsetenv(control_channel_variable);  // of an outer oshrun
    const Place place = own_place(*contact);
    if (place.rank < 0 || place.rank >= place.pes) throw Error(contact->launcher + " has given this process no rank");
    const double peer_timeout = read_settings(environ).settings.peer_timeout;
    Descriptor socket;
    Descriptor input;
    try {
        const double time_to_call = std::max(peer_timeout, least_time_to_call);
        if (place.rank == 0 && contact->has_input) input = call_for_input(*contact, time_to_call);
        socket = call_oshrun(*contact, time_to_call);
    } catch (const Error& error) {
        // Hydra would let the other PEs wait for this one.
        dprintf(STDERR_FILENO, "oshrun: PE %d on %s %s\n", place.rank, host_name().c_str(), error.what());
        let_launcher_read_output();
        write_whole(launchers_pmi_socket(), "cmd=abort exitcode=1\n");
        return EXIT_FAILURE;
    }
    return run_supervised(own_arguments, Orphans::adopt, [&](const SignalSetup& setup) {
        return Agent(setup, place, std::move(socket))
            .run(*contact, peer_timeout, command, setup.original, std::move(input));
    });
}

}  // namespace quietus::oshrun
