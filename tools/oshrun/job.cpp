#include "tools/oshrun/job.h"

#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>

namespace quietus::oshrun {
namespace {

// For what the PEs of a good job leave running, such as a compressor that still has their output to write.
constexpr double grace_of_helpers = 1.0;
constexpr double grace_after_sigterm = 0.5;
constexpr double kill_interval = 0.05;
constexpr int most_kill_rounds = 200;
// After a signal, oshrun waits no longer than this for a reader that takes no output.
constexpr double patience_after_signal = 1.5;

bool same_file(int one, int other) {
    struct stat a {};
    struct stat b {};
    return fstat(one, &a) == 0 && fstat(other, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

// Each option gives the tags of the launcher that it comes from, which scripts may parse.
std::string tag_of(OutputTags tags, int pe, const char* stream) {
    if (tags == OutputTags::open_mpi) return "[1," + std::to_string(pe) + "]<" + stream + ">:";
    return tags == OutputTags::hydra ? '[' + std::to_string(pe) + "] " : "";
}

}  // namespace

Job::Job(const JobPlan& plan, const SignalSetup& signals)
    : plan_(plan),
      spawner_(plan, signals.original),
      server_(plan.pes, "oshrun-" + std::to_string(getpid()), *this),
      reception_(loop_, [this](int pe, Descriptor pmi,
                               Descriptor control) { return reconnect(pe, std::move(pmi), std::move(control)); }),
      signals_(loop_, Descriptor(checked(signalfd(-1, &signals.handled, SFD_NONBLOCK | SFD_CLOEXEC), "watch signals")),
               [this] { read_signals(); }),
      forwarder_ended_(loop_, Descriptor(checked(eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC), "create an eventfd")),
                       [this] { flush(); }),
      stage_timer_(loop_, [this] { escalate(); }),
      limit_timer_(loop_,
                   [this] {
                       timed_out_ = true;
                       ask_where();
                   }),
      answer_timer_(loop_, [this] { report_where(); }),
      impatience_timer_(loop_, [this] { _exit(status_); }) {
    std::vector<OutputPipe> out;
    std::vector<OutputPipe> err;
    for (int pe = 0; pe < plan.pes; pe++) {
        Spawned spawned = spawner_.spawn(pe);
        server_.set_program(pe, plan.program_of(pe));
        pes_.emplace_back(*this, pe, spawned);
        out.push_back({pe, false, tag_of(plan.tags, pe, "stdout"), std::move(spawned.out)});
        err.push_back({pe, true, tag_of(plan.tags, pe, "stderr"), std::move(spawned.err)});
    }
    start_forwarders(std::move(out), std::move(err));
    if (plan.timeout) limit_timer_.start(*plan.timeout);
}

// Two forwarders that wrote to one file would cut into each other's lines.
void Job::start_forwarders(std::vector<OutputPipe> out, std::vector<OutputPipe> err) {
    if (same_file(STDOUT_FILENO, STDERR_FILENO)) {
        std::move(err.begin(), err.end(), std::back_inserter(out));
        forwarders_.emplace_back(STDOUT_FILENO, std::move(out), forwarder_ended_.fd());
    } else {
        forwarders_.emplace_back(STDOUT_FILENO, std::move(out), forwarder_ended_.fd());
        forwarders_.emplace_back(STDERR_FILENO, std::move(err), forwarder_ended_.fd());
    }
}

int Job::run() {
    loop_.run();
    return status_ == 0 && lost_output_ ? 1 : status_;
}

// Children are reaped last: those that Ctrl-C has killed are then not taken for failures.
void Job::read_signals() {
    signalfd_siginfo info{};
    while (read(signals_.fd(), &info, sizeof info) == sizeof info) {
        const auto number = static_cast<int>(info.ssi_signo);
        if (number == SIGUSR1) {
            pass_on(number);
            ask_where();
        } else if (number == SIGTSTP || number == SIGCONT) {
            suspend(number == SIGTSTP);
        } else if (number == SIGUSR2) {
            for (const Pe& pe : pes_) {
                if (!pe.exited) kill(pe.pid, SIGUSR2);
            }
        } else if (number != SIGCHLD) {
            stop_on_signal(number);
        }
    }
    reap();
}

void Job::pass_on(int number) {
    for (const pid_t pid : everyone()) {
        if (has_handler(pid, number)) kill(pid, number);
    }
}

void Job::suspend(bool stops) {
    if (std::exchange(is_suspended_, stops) == stops) return;
    for (const pid_t pid : everyone()) kill(pid, stops ? SIGSTOP : SIGCONT);
}

// One signal may arrive twice, from its sender and from the process above. So only a later one cuts the saving short.
void Job::stop_on_signal(int number) {
    if (stage_ == Stage::saving) return end_saving();
    if (number != SIGTERM) may_save_ = false;
    if (impatience_timer_.started()) return;
    impatience_timer_.start(patience_after_signal);
    if (status_ == 0 || stage_ == Stage::running) status_ = status_of_signal(number);
    if (stage_ == Stage::running && number != orphaned_signal()) say("ending the job on " + name_signal(number));
    if (stage_ >= Stage::terminating) return;
    may_save_ = number == SIGTERM && stage_ == Stage::running && plan_.grace > grace_after_sigterm;
    for (const pid_t pid : everyone()) {
        if (has_handler(pid, SIGTERM)) had_handler_.insert(pid);
    }
    if (may_save_) {
        for (Pe& pe : pes_) {
            read_control(pe);
            send_to_library(pe, "saving");
        }
    }
    signal_everyone(number == SIGINT && !is_ignored(SIGINT) ? SIGINT : SIGTERM);
    enter(Stage::terminating, grace_after_sigterm);
}

void Job::reap() {
    int wait_status = 0;
    pid_t pid = 0;
    while ((pid = waitpid(-1, &wait_status, WNOHANG)) > 0) {
        const auto pe = std::find_if(pes_.begin(), pes_.end(), [&](const Pe& p) { return p.pid == pid && !p.exited; });
        if (pe != pes_.end()) judge(*pe, wait_status);
    }
    if (pid < 0 && stage_ != Stage::flushing) {
        if (stage_ == Stage::saving) impatience_timer_.start(patience_after_signal);
        enter(Stage::flushing, 0);
        flush();
    } else if (exited_.size() == pes_.size() && stage_ == Stage::running) {
        enter(Stage::lingering, grace_of_helpers);
    }
}

void Job::judge(Pe& pe, int wait_status) {
    pe.exited = true;
    exited_.push_back(pe.number);
    while (read_pmi(pe)) continue;
    read_control(pe);
    if (!may_save_) {  // or a script that SIGTERM has killed would take the program in it along
        pe.pmi.close();
        pe.control.close();
    }

    Verdict verdict = judge_exit(pe.number, pe.progress, server_.open_sessions(pe.number), wait_status);
    if (const auto failure = spawner_.failure()) verdict = {failure->status, failure->what(), 0.0};
    if (WIFSIGNALED(wait_status)) {
        const bool nobody_reads = forwarders_.front().reader_has_left() || forwarders_.back().reader_has_left();
        if (WTERMSIG(wait_status) == SIGPIPE && nobody_reads) verdict.sentence.clear();
        // A peer can miss a PE, and say so, before the kernel reports how it died.
        if (stage_ != Stage::running && suspects_.contains(pe.number)) {
            suspects_.clear();
            status_ = verdict.status;
            say(verdict.sentence);
        }
    }
    apply(verdict);
    check_barrier();
    report_if_answered();
    end_if_all_have_saved();
}

void Job::check_barrier() {
    if (stage_ != Stage::running || exited_.empty()) return;
    const auto absent = std::find_if(exited_.begin(), exited_.end(), [&](int pe) { return !server_.in_barrier(pe); });
    if (absent == exited_.end()) return;
    for (Pe& waiter : pes_) {
        if (waiter.exited || !server_.in_barrier(waiter.number)) continue;
        read_control(waiter);
        if (const auto verdict = judge_absence(*absent, pe_at(*absent).progress, waiter.progress)) {
            return apply(*verdict);
        }
    }
}

// The first failure gives the job its status. What follows the decision to end it is only a consequence.
void Job::apply(const Verdict& verdict) {
    if (stage_ != Stage::running) return;
    if (!verdict.sentence.empty() && (status_ == 0 || verdict.grace)) say(verdict.sentence);
    if (status_ == 0) status_ = verdict.status;
    if (verdict.grace) enter(Stage::lingering, *verdict.grace);
}

void Job::enter(Stage stage, double seconds) {
    stage_ = stage;
    limit_timer_.cancel();
    answer_timer_.cancel();
    stage_timer_.start(seconds);
}

void Job::escalate() {
    if (stage_ == Stage::flushing) return;
    if (stage_ == Stage::lingering) {
        signal_everyone(SIGTERM);
        enter(Stage::terminating, grace_after_sigterm);
    } else if (stage_ == Stage::saving) {
        say("the time to save has run out; --grace sets it");
        end_saving();
    } else if (stage_ == Stage::terminating && may_save_ && someone_is_saving()) {
        impatience_timer_.cancel();
        say("waiting for the PEs to save their state; a second signal ends them at once");
        enter(Stage::saving, plan_.grace - grace_after_sigterm);
    } else if (kill_rounds_++ < most_kill_rounds) {
        signal_everyone(SIGKILL);
        enter(Stage::killing, kill_interval);
    } else {
        say("some processes of the job cannot be killed, and are left behind");
        status_ = std::max(status_, 1);
        enter(Stage::flushing, 0);
        flush();
    }
}

// A handler may be gone once it has run: it ignores further signals, or is for one use, as strict ISO C installs it.
bool Job::someone_is_saving() const {
    return std::ranges::any_of(everyone(), [this](pid_t pid) {
        return has_handler(pid, SIGTERM) || (had_handler_.contains(pid) && !is_exiting(pid));
    });
}

// Once a PE has left without finalizing, the others can never get through their own finalize. One that has exited may
// be a script, though, whose program is still saving.
void Job::end_if_all_have_saved() {
    const auto has_left = [](const Pe& pe) {
        return pe.progress.in_library && (pe.progress.saved || (pe.exited && !pe.control.is_open()));
    };
    const auto is_done = [&](const Pe& pe) {
        return has_left(pe) || (pe.progress.in_library && pe.progress.finalizing);
    };
    const auto is_still_there = [](const Pe& pe) { return pe.control.is_open(); };
    if (may_save_ && stage_ <= Stage::saving && std::ranges::all_of(pes_, is_done) &&
        std::ranges::any_of(pes_, has_left) && std::ranges::any_of(pes_, is_still_there))
        end_saving();
}

void Job::end_saving() {
    may_save_ = false;
    impatience_timer_.start(patience_after_signal);
    enter(Stage::killing, 0);
}

std::set<pid_t> Job::everyone() const {
    std::set<pid_t> found = descendants();
    for (const Pe& pe : pes_) {
        if (!pe.exited) found.insert(pe.pid);
    }
    return found;
}

// All are stopped first, so that none sees another go and reports it lost.
void Job::signal_everyone(int number) {
    const std::set<pid_t> processes = everyone();
    for (const int step : {SIGSTOP, number, SIGCONT}) {
        for (const pid_t pid : processes) kill(pid, step);
    }
}

// Standard output goes first, so that standard error can still say if it was lost.
void Job::flush() {
    eventfd_t ended = 0;
    eventfd_read(forwarder_ended_.fd(), &ended);
    if (stage_ != Stage::flushing) return;
    for (Forwarder& forwarder : forwarders_) {
        if (!forwarder.finished()) return forwarder.finish();
        if (forwarder.failure() != 0 && !std::exchange(lost_output_, true)) {
            say(std::string("cannot write the job's output: ") + strerror(forwarder.failure()));
        }
    }
    loop_.stop();
}

}  // namespace quietus::oshrun
