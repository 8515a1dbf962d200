// The supervisor of a job, on one host or on many.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "tools/oshrun/forwarder.h"
#include "tools/oshrun/remote_pes.h"
#include "tools/oshrun/signals.h"
#include "tools/oshrun/spawner.h"
#include "tools/oshrun/system.h"
#include "tools/oshrun/verdict.h"

namespace quietus::oshrun {

class Job final : private RemotePes::Listener {
public:
    Job(const Options& options, const SignalSetup& signals);

    // Each starts the PEs, and returns the job's status once every process is gone and all output is written. They
    // throw Error.
    int run(const JobPlan& plan);
    int run(const Handover& handover);

private:
    // A job only moves down this list.
    enum class Stage {
        running,
        lingering,    // the end is decided, and processes may still leave by themselves
        terminating,  // they were sent SIGTERM
        saving,       // some have a handler for it, and get time to save their state
        killing,      // they are sent SIGKILL until none is left
        flushing,     // only output is left
    };

    struct Pe {
        int number = 0;
        Progress progress;
        bool exited = false;
        std::optional<std::string> cannot_run;  // why its program could not be executed
        std::optional<std::string> answer;      // to the latest `where`
        bool answer_is_final = false;
    };

    Pe& pe_at(int pe) { return pes_[static_cast<size_t>(pe)]; }

    // job.cpp: from start to end.
    int supervise(std::vector<OutputPipe> out, std::vector<OutputPipe> err);
    void counted(int pes) override;
    bool goes_on() const override { return stage_ == Stage::running; }
    void take_signal(int number);
    void stop_on_signal(int number);
    void signalled(int pe, int number) override;
    void terminate(int number, bool allows_saving);
    void exited(int number, int wait_status) override;
    void all_gone() override;
    void lost(const Verdict& verdict) override;
    void launcher_ended(const Verdict& verdict) override;
    void check_barrier(const Pe& waiter);
    std::optional<int> first_absentee() const;
    void apply(const Verdict& verdict);
    void enter(Stage stage, double seconds);
    void escalate();
    bool warn_of_ending();
    void nobody_is_saving() override;
    void end_if_all_have_saved();
    void end_saving();
    void grow_impatient();
    void flush();
    void say(const std::string& sentence) { forwarders_.back().say(sentence); }

    // job_channels.cpp: talking with the PEs.
    void heard(int number, std::string_view packet) override;
    void changed(int pe) override;
    void note_start(Pe& pe);
    bool in_barrier(const Pe& pe) const;
    void aborted(Pe& sender, int status);
    void name_missing(const Pe& asker, bool& has_told);
    void ask_where();
    void report_if_answered();
    void report_where();
    void send_to_library(const Pe& pe, std::string_view request);
    void end_on_timeout();

    const Options& options_;
    const sigset_t signal_mask_;
    Loop loop_;
    Signals signals_;
    Channel forwarder_ended_;
    Event stage_timer_;
    Event limit_timer_;
    Event answer_timer_;
    Event impatience_timer_;
    std::vector<Pe> pes_;
    std::unique_ptr<Pes> processes_;
    std::deque<Forwarder> forwarders_;  // standard output, then standard error unless that is the same file

    Stage stage_ = Stage::running;
    int status_ = 0;
    std::vector<int> exited_;
    std::set<int> suspects_;  // may have been dying when another PE reported an error
    int latest_init_ = 0;     // the most inits that any PE has begun
    size_t pes_in_latest_init_ = 0;
    bool has_launcher_ = false;
    // It has, unless oshrun itself has seen why the job ends. Under mpirun, only it learns the status of MPI_Abort.
    bool launcher_has_last_word_ = true;
    bool has_warned_ = false;
    bool was_signalled_ = false;
    bool may_save_ = false;  // the job is ending by SIGTERM or --timeout
    bool is_suspended_ = false;
    bool told_of_standstill_ = false;
    bool told_of_timeout_ = false;
    bool timed_out_ = false;
    bool is_profiled_ = false;
    bool lost_output_ = false;
    int kill_rounds_ = 0;
};

}  // namespace quietus::oshrun
