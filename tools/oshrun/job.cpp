#include "tools/oshrun/job.h"

#include <sys/eventfd.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>

#include "tools/oshrun/served_pes.h"

namespace quietus::oshrun {
namespace {

// For what the PEs of a good job leave running, such as a compressor that still has their output to write.
constexpr double grace_of_helpers = 1.0;
constexpr double kill_interval = 0.05;
constexpr int most_kill_rounds = 200;
// After a signal, oshrun waits no longer than this for a reader that takes no output.
constexpr double patience_after_signal = 1.5;
// Another launcher also has the last output to fetch, and its own processes to end.
constexpr double patience_with_launcher = 5;

bool same_file(int one, int other) {
    struct stat a {};
    struct stat b {};
    return fstat(one, &a) == 0 && fstat(other, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

}  // namespace

Job::Job(const Options& options, const SignalSetup& signals)
    : options_(options),
      signal_mask_(signals.original),
      signals_(
          loop_, signals, [this](int number) { take_signal(number); }, [this] { processes_->reap(); }),
      forwarder_ended_(loop_, Descriptor(checked(eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC), "create an eventfd")),
                       [this] { flush(); }),
      stage_timer_(loop_, [this] { escalate(); }),
      limit_timer_(loop_,
                   [this] {
                       timed_out_ = true;
                       ask_where();
                   }),
      answer_timer_(loop_, [this] { report_where(); }),
      impatience_timer_(loop_, [this] { _exit(status_); }) {}

int Job::run(const JobPlan& plan) {
    std::vector<OutputPipe> out;
    std::vector<OutputPipe> err;
    counted(plan.pes);
    auto served = std::make_unique<ServedPes>(loop_, signals_, static_cast<Listener&>(*this), plan.pes);
    served->start(plan, signal_mask_, out, err);
    processes_ = std::move(served);
    return supervise(std::move(out), std::move(err));
}

int Job::run(const Handover& handover) {
    has_launcher_ = true;
    processes_ = std::make_unique<RemotePes>(loop_, static_cast<Listener&>(*this), handover, signal_mask_);
    return supervise({}, {});
}

int Job::supervise(std::vector<OutputPipe> out, std::vector<OutputPipe> err) {
    // Two forwarders that wrote to one file would cut into each other's lines.
    if (same_file(STDOUT_FILENO, STDERR_FILENO)) {
        std::move(err.begin(), err.end(), std::back_inserter(out));
        forwarders_.emplace_back(STDOUT_FILENO, std::move(out), forwarder_ended_.fd());
    } else {
        forwarders_.emplace_back(STDOUT_FILENO, std::move(out), forwarder_ended_.fd());
        forwarders_.emplace_back(STDERR_FILENO, std::move(err), forwarder_ended_.fd());
    }
    if (options_.timeout) limit_timer_.start(*options_.timeout);
    loop_.run();
    return status_ == 0 && lost_output_ ? 1 : status_;
}

void Job::counted(int pes) {
    pes_.resize(static_cast<size_t>(pes));
    for (int pe = 0; pe < pes; pe++) pe_at(pe).number = pe;
}

void Job::take_signal(int number) {
    if (number == SIGTSTP || number == SIGCONT) {
        if (std::exchange(is_suspended_, number == SIGTSTP) != (number == SIGTSTP)) processes_->pass_on(number);
    } else if (number == SIGUSR1 || number == SIGUSR2) {
        processes_->pass_on(number);
        if (number == SIGUSR1) ask_where();
    } else {
        stop_on_signal(number);
    }
}

// One signal may arrive twice, from its sender and from the process above. So only a later one cuts the saving short.
// A batch system's SIGTERM may also reach the agents long before it reaches oshrun.
void Job::stop_on_signal(int number) {
    const bool is_first = !std::exchange(was_signalled_, true);
    launcher_has_last_word_ = false;
    if (stage_ == Stage::saving) {
        if (!is_first || number != SIGTERM || timed_out_) end_saving();
        return;
    }
    if (number != SIGTERM) may_save_ = false;
    if (impatience_timer_.started()) return;
    grow_impatient();
    if (status_ == 0 || stage_ == Stage::running) status_ = status_of_signal(number);
    if (stage_ == Stage::running && number != orphaned_signal()) say("ending the job on " + name_signal(number));
    if (stage_ >= Stage::terminating) return;
    terminate(number == SIGINT ? SIGINT : SIGTERM, number == SIGTERM && stage_ == Stage::running);
}

void Job::signalled(int pe, int number) {
    if (stage_ != Stage::running) return;
    status_ = status_of_signal(number);
    say("ending the job, since PE " + std::to_string(pe) + " was sent " + name_signal(number));
    terminate(number == SIGINT ? SIGINT : SIGTERM, number == SIGTERM);
}

void Job::terminate(int number, bool allows_saving) {
    may_save_ = allows_saving && options_.grace > grace_after_sigterm;
    enter(Stage::terminating, spread_of_group_signal + grace_after_sigterm);
    if (may_save_) {
        processes_->catch_up();
        for (const Pe& pe : pes_) send_to_library(pe, "saving");
    } else {
        warn_of_ending();
    }
    processes_->pass_on(number);
}

void Job::exited(int number, int wait_status) {
    Pe& pe = pe_at(number);
    pe.exited = true;
    exited_.push_back(number);
    if (!may_save_) processes_->disconnect(number);  // or a script that SIGTERM has killed would take its program along

    Verdict verdict = judge_exit(number, pe.progress, processes_->open_sessions(number), wait_status);
    if (pe.cannot_run) verdict = {status_cannot_run, *pe.cannot_run, 0.0};
    if (WIFSIGNALED(wait_status)) {
        const bool nobody_reads = forwarders_.front().reader_has_left() || forwarders_.back().reader_has_left();
        if (WTERMSIG(wait_status) == SIGPIPE && nobody_reads) verdict.sentence.clear();
        // A peer can miss a PE, and say so, before the kernel reports how it died.
        if (stage_ != Stage::running && suspects_.contains(number)) {
            suspects_.clear();
            status_ = verdict.status;
            say(verdict.sentence);
        }
    }
    apply(verdict);
    if (first_absentee() == number) {
        for (const Pe& waiter : pes_) check_barrier(waiter);
    }
    report_if_answered();
    end_if_all_have_saved();
    if (exited_.size() == pes_.size() && stage_ == Stage::running) enter(Stage::lingering, grace_of_helpers);
}

void Job::all_gone() {
    if (stage_ == Stage::flushing) return;
    if (stage_ == Stage::saving) grow_impatient();
    enter(Stage::flushing, 0);
    flush();
}

// Often the launcher has killed the agent, and its status then says why.
void Job::lost(const Verdict& verdict) {
    const bool had_last_word = launcher_has_last_word_;
    if (stage_ != Stage::running && status_ == 0 && had_last_word) status_ = verdict.status;
    apply(verdict);
    launcher_has_last_word_ = had_last_word;
}

void Job::launcher_ended(const Verdict& verdict) {
    if (stage_ == Stage::running) {
        apply(verdict);
    } else if (launcher_has_last_word_ && verdict.status != 0) {
        if (status_ == 0 && !verdict.sentence.empty()) say(verdict.sentence);
        status_ = verdict.status;
    }
    flush();
}

std::optional<int> Job::first_absentee() const {
    const auto absent =
        std::ranges::find_if(exited_, [&](int pe) { return !in_barrier(pes_[static_cast<size_t>(pe)]); });
    return absent != exited_.end() ? std::optional(*absent) : std::nullopt;
}

void Job::check_barrier(const Pe& waiter) {
    if (stage_ != Stage::running || waiter.exited || !in_barrier(waiter)) return;
    const std::optional<int> absent = first_absentee();
    if (!absent) return;
    if (const auto verdict = judge_absence(*absent, pe_at(*absent).progress, waiter.progress)) apply(*verdict);
}

// The first failure gives the job its status. What follows the decision to end it is only a consequence.
void Job::apply(const Verdict& verdict) {
    if (stage_ != Stage::running) return;
    if (!verdict.sentence.empty() && (status_ == 0 || verdict.grace)) say(verdict.sentence);
    if (status_ == 0) status_ = verdict.status;
    if (verdict.status != 0 || verdict.grace) launcher_has_last_word_ = false;
    if (verdict.grace) enter(Stage::lingering, *verdict.grace);
}

void Job::enter(Stage stage, double seconds) {
    stage_ = stage;
    if (has_launcher_ && stage > Stage::lingering) suspects_.clear();  // from now on, oshrun itself kills them
    limit_timer_.cancel();
    answer_timer_.cancel();
    stage_timer_.start(seconds);
}

void Job::escalate() {
    if (stage_ == Stage::flushing) return;
    if (stage_ == Stage::lingering && timed_out_) {
        terminate(SIGTERM, true);
    } else if (stage_ == Stage::saving) {
        say("the time to save has run out; --grace sets it");
        end_saving();
    } else if (stage_ == Stage::terminating && may_save_ && processes_->someone_is_saving()) {
        impatience_timer_.cancel();
        say(std::string("waiting for the PEs to save their state; a ") + (timed_out_ ? "" : "second ") +
            "signal ends them at once");
        enter(Stage::saving, options_.grace - grace_after_sigterm);
    } else if (warn_of_ending()) {
        stage_timer_.start(spread_of_group_signal);
    } else if (stage_ == Stage::lingering) {
        enter(Stage::terminating, grace_after_sigterm);
        processes_->signal_everyone(SIGTERM);
    } else if (kill_rounds_++ < most_kill_rounds) {
        enter(Stage::killing, kill_interval);
        processes_->signal_everyone(SIGKILL);
    } else {
        say("some processes of the job cannot be killed, and are left behind");
        status_ = std::max(status_, 1);
        all_gone();
    }
}

// Agents cannot all signal at the same moment, so the PEs hear of it first, or one would report another lost. False if
// there is no need.
bool Job::warn_of_ending() {
    if (!has_launcher_ || std::exchange(has_warned_, true)) return false;
    for (const Pe& pe : pes_) send_to_library(pe, "ending");
    return true;
}

void Job::nobody_is_saving() {
    if (stage_ == Stage::saving) end_saving();
}

// Once a PE has left without finalizing, the others can never get through their own finalize. One that has exited may
// be a script, though, whose program is still saving.
void Job::end_if_all_have_saved() {
    const auto is_still_there = [&](const Pe& pe) { return processes_->is_connected(pe.number); };
    const auto has_left = [&](const Pe& pe) {
        return pe.progress.reads_requests() && (pe.progress.saved || (pe.exited && !is_still_there(pe)));
    };
    const auto is_done = [&](const Pe& pe) {
        return has_left(pe) || (pe.progress.reads_requests() && pe.progress.finalizing);
    };
    if (may_save_ && stage_ <= Stage::saving && std::ranges::all_of(pes_, is_done) &&
        std::ranges::any_of(pes_, has_left) && std::ranges::any_of(pes_, is_still_there))
        end_saving();
}

void Job::end_saving() {
    may_save_ = false;
    grow_impatient();
    enter(Stage::killing, 0);
}

void Job::grow_impatient() {
    if (was_signalled_) impatience_timer_.start(has_launcher_ ? patience_with_launcher : patience_after_signal);
}

// Standard output goes first, so that standard error can still say if it was lost.
void Job::flush() {
    eventfd_t ended = 0;
    eventfd_read(forwarder_ended_.fd(), &ended);
    if (stage_ != Stage::flushing || !processes_->finish()) return;
    for (Forwarder& forwarder : forwarders_) {
        if (!forwarder.finished()) return forwarder.finish();
        if (forwarder.failure() != 0 && !std::exchange(lost_output_, true)) {
            say(std::string("cannot write the job's output: ") + strerror(forwarder.failure()));
        }
    }
    loop_.stop();
}

}  // namespace quietus::oshrun
