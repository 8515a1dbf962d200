// The supervisor of a job on this host.
#pragma once

#include <deque>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "tools/oshrun/forwarder.h"
#include "tools/oshrun/pmi_server.h"
#include "tools/oshrun/process_tree.h"
#include "tools/oshrun/reception.h"
#include "tools/oshrun/spawner.h"
#include "tools/oshrun/system.h"
#include "tools/oshrun/verdict.h"

namespace quietus::oshrun {

class Job final : private PmiServer::Listener {
public:
    // Starts the PEs. Throws Error.
    Job(const JobPlan& plan, const SignalSetup& signals);

    // Returns the job's status, once every process is gone and all output is written.
    int run();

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
        Pe(Job& job, int number, Spawned& spawned);

        const int number;
        const pid_t pid;
        Channel pmi;
        Channel control;
        Progress progress;
        bool exited = false;
        std::optional<std::string> answer;  // to the latest `where`
        bool answer_is_final = false;
    };

    Pe& pe_at(int pe) { return pes_[static_cast<size_t>(pe)]; }

    // job.cpp: from start to end.
    void start_forwarders(std::vector<OutputPipe> out, std::vector<OutputPipe> err);
    void read_signals();
    void stop_on_signal(int number);
    void pass_on(int number);
    void suspend(bool stops);
    void reap();
    void judge(Pe& pe, int wait_status);
    void check_barrier();
    void apply(const Verdict& verdict);
    void enter(Stage stage, double seconds);
    void escalate();
    bool someone_is_saving() const;
    void end_if_all_have_saved();
    void end_saving();
    std::set<pid_t> everyone() const;
    void signal_everyone(int number);
    void flush();
    void say(const std::string& sentence) { forwarders_.back().say(sentence); }

    // job_channels.cpp: talking with the PEs.
    bool read_pmi(Pe& pe);
    void read_control(Pe& pe);
    bool reply(int pe, std::string_view line) override;
    void aborted(int pe, int status) override;
    void broke_protocol(int pe, const std::string& how) override;
    bool reconnect(int pe, Descriptor pmi, Descriptor control);
    void name_missing(Pe& asker, bool& has_told);
    void ask_where();
    void report_if_answered();
    void report_where();
    static void send_to_library(const Pe& pe, std::string_view request);
    void end_on_timeout();

    const JobPlan& plan_;
    Spawner spawner_;
    PmiServer server_;
    Loop loop_;
    Reception reception_;
    Channel signals_;
    Channel forwarder_ended_;
    Event stage_timer_;
    Event limit_timer_;
    Event answer_timer_;
    Event impatience_timer_;
    std::deque<Pe> pes_;
    std::deque<Forwarder> forwarders_;  // standard output, then standard error unless that is the same file

    Stage stage_ = Stage::running;
    int status_ = 0;
    std::vector<int> exited_;
    std::set<pid_t> had_handler_;  // for SIGTERM, just before they were sent it
    std::set<int> suspects_;       // were already dying when another PE reported an error
    bool may_save_ = false;        // the job is ending because oshrun got SIGTERM
    bool is_suspended_ = false;
    bool told_of_standstill_ = false;
    bool told_of_timeout_ = false;
    bool timed_out_ = false;
    bool is_profiled_ = false;
    bool lost_output_ = false;
    int kill_rounds_ = 0;
};

}  // namespace quietus::oshrun
