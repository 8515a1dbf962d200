// Notices a PE that is lost. Only the kernel's word counts, so a PE that is slow or stopped in a debugger never is.
//
// Across machines, each PE is tied to a PE of the previous machine by an idle TCP connection with keep-alives. UCX
// spreads TCP traffic over all networks, so a machine's first PE also has such a connection on each further network.
// Within a machine, each PE watches the next one's process, since a launcher or a script may run on without it.
#pragma once

#include <list>
#include <mutex>
#include <optional>
#include <string>

#include "common/system/event_loop.h"
#include "common/system/interfaces.h"
#include "spml/memory/directory.h"

namespace quietus::spml {

class Lifelines {
public:
    Lifelines(EventLoop& loop, const Machine& machine, bool several_machines, double timeout);

    // For the directory.
    const std::string& contact() const { return contact_; }
    // Before the loop starts. Returns a PE that this one should watch, if no TCP connection reaches it.
    std::optional<int> connect(const Directory& directory);

    // Also watches the machine of a PE that is being waited for, unless a neighbour does already. From any thread.
    void suspect(int pe);
    // Ends the job if a PE is lost. It acts only on the loop's thread, for a handler that cannot return to the loop.
    static void check_from_handler();
    // On the loop. Tells the other ends not to take what follows for a loss.
    void announce_job_ending();
    // A token that goes round the ring of machines, from each one's first PE to the PE that watches it. The next
    // machine passes it here, with the number of its lap. A machine that has left, or has no line, counts as having
    // passed all.
    int laps_of_token() const { return laps_received_; }
    void pass_token(int lap);
    // After the loop has stopped.
    void close();

private:
    struct Line {
        int pe;  // -1 for one that was accepted
        Descriptor socket;
        std::unique_ptr<Event> event;
        // Enabled until a line on a further network is made. If it never is, that network does not join the two hosts.
        std::unique_ptr<Event> trial = nullptr;
    };

    IpAddress nearest_address_of(int pe) const;
    Descriptor start_connecting(int pe, const IpAddress& host) const;
    void watch_further_networks();
    void try_line(int pe, const IpAddress& host);
    void send_byte(const Line& line, char byte) const;
    void accept_waiting();
    void announce(char news);
    Line& watch(int pe, Descriptor socket);
    void watch_suspects();
    void watch_process(const Member& neighbour);
    void read_from(Line& line);
    void judge_process();
    void lost(int pe, const char* cause);

    EventLoop& loop_;
    const Machine& machine_;
    const Directory* directory_ = nullptr;
    double timeout_;
    std::vector<Interface> interfaces_;
    std::string contact_;
    Descriptor listener_;
    std::unique_ptr<Event> accepter_;
    std::list<Line> lines_;
    std::optional<Line> process_;
    std::unique_ptr<Event> verdict_;
    bool announced_ = false;
    static constexpr int every_lap = 9;
    int next_first_pe_ = -1;
    std::atomic<int> laps_received_{every_lap};
    int laps_passed_ = 0;

    std::mutex mutex_;
    std::atomic<bool>* is_watched_ = nullptr;  // for each machine, in the shared table
    std::vector<int> suspects_;
    std::unique_ptr<Trigger> suspect_trigger_;  // only where connections are known to get through
};

}  // namespace quietus::spml
