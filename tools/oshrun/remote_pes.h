// The PEs of a job that another launcher starts, each behind an agent (agent.h) that calls back.
#pragma once

#include <list>
#include <string>
#include <vector>

#include "tools/oshrun/agent_link.h"
#include "tools/oshrun/launcher_commands.h"
#include "tools/oshrun/pes.h"
#include "tools/oshrun/pmi_server.h"
#include "tools/oshrun/verdict.h"

namespace quietus::oshrun {

class RemotePes final : public Pes, private PmiServer::Listener {
public:
    class Listener : public Pes::Listener {
    public:
        // Before anything else is said of a PE.
        virtual void counted(int pes) = 0;
        virtual bool goes_on() const = 0;
        // The PE's agent got a signal that ends a job, from a batch system or the launcher.
        virtual void signalled(int pe, int number) = 0;
        virtual void lost(const Verdict& verdict) = 0;
        virtual void nobody_is_saving() = 0;
        virtual void launcher_ended(const Verdict& verdict) = 0;
    };

    // Starts the launcher. Throws Error.
    RemotePes(Loop& loop, Listener& listener, const Handover& handover, sigset_t signal_mask);

    void send(int pe, std::string_view packet) override { order(pe, "send " + std::string(packet)); }
    void disconnect(int pe) override { order(pe, "disconnect"); }
    void reap() override;
    void pass_on(int number) override;
    void signal_everyone(int number) override;
    bool someone_is_saving() const override;
    bool is_connected(int pe) const override;
    int open_sessions(int pe) const override { return agent_of(pe)->sessions; }
    bool finish() override;

private:
    struct Caller {
        Caller(RemotePes& owner, Descriptor socket);

        AgentLink link;
        int pe = -1;  // until it has said the secret
        std::string host;
        int sessions = 0;
        bool is_connected = true;
        bool may_be_saving = true;
        bool is_done = false;  // its processes are gone, or out of reach
    };

    Caller* agent_of(int pe) const { return agents_[static_cast<size_t>(pe)]; }
    void start_launcher(const Handover& handover, sigset_t signal_mask);
    void count(int pes);
    void accept_caller();
    void admit(Caller& caller, std::string_view hello);
    void send_input(Caller& caller, std::string_view secret);
    void watch_remote_shells();
    void hear(Caller& agent, std::string_view word, std::string_view arguments);
    void lose(Caller& agent, bool is_cut);
    void mark_done(Caller& agent);
    void end_if_all_gone();
    void order(int pe, const std::string& line);
    void order_all(const std::string& word, int number);
    void wait_for_launcher();
    bool reply(int pe, std::string_view line) override;
    void aborted(int /*pe*/, int /*status*/) override {}  // the agent takes that request itself
    void broke_protocol(int pe, const std::string& how) override { listener_.heard(pe, "broke_pmi " + how); }

    Loop& loop_;
    Listener& listener_;
    const std::string launcher_name_;
    Contact contact_;
    Channel port_;
    Event launcher_timer_;
    Event shell_timer_;
    std::list<Caller> unknown_callers_;
    std::list<Caller> admitted_;
    std::vector<Caller*> agents_;      // by PE; null until it has called
    std::optional<PmiServer> server_;  // for the later programs of a job that uses PMIx
    size_t done_ = 0;
    pid_t launcher_ = 0;  // 0 once it has ended
    double launcher_patience_;
    double launcher_waited_ = 0;
    double waited_after_shell_ = 0;
    bool has_killed_launcher_ = false;
    bool is_suspended_ = false;
    bool is_ending_ = false;
    bool are_gone_ = false;
    bool is_finishing_ = false;
};

}  // namespace quietus::oshrun
