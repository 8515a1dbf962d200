// The TCP connection between oshrun and one agent. It carries lines, each a word and perhaps its arguments.
//
// oshrun begins with the contact's greeting, and the agent answers `hello SECRET RANK SIZE PEER_TIMEOUT HOST`. From
// then on, oshrun calls the agent's Pes with `send PACKET`, `disconnect`, `pass_on SIGNAL` and `signal_everyone
// SIGNAL`. The agent reports `heard PACKET`, `connected 0|1`, `exited WAIT_STATUS SESSIONS`, `not_saving`, `signalled
// SIGNAL` when it got one itself that ends a job, and at last `all_gone`. It exits when oshrun hangs up.
// Where oshrun serves PMI-1, both send `pmi HEX`.
//
// If there is input for PE 0, its agent first makes another call, and answers the greeting with `input SECRET`. oshrun
// sends an empty line, and then the bytes as they are.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "tools/oshrun/contact.h"
#include "tools/oshrun/system.h"

namespace quietus::oshrun {

class AgentLink {
public:
    using OnLine = std::function<void(std::string_view word, std::string_view arguments)>;
    // `is_cut` says that the other host no longer answers. Otherwise the process there has hung up.
    using OnEnd = std::function<void(bool is_cut)>;

    AgentLink(Loop& loop, Descriptor socket, OnLine on_line, OnEnd on_end);

    // Has the kernel find out within `seconds` that the link is cut. A process that is stopped still counts as there.
    // oshrun gives up first, so that it names the cause before the PE's end looks like one.
    enum class Side { oshrun, agent };
    void keep_alive(double seconds, Side side);
    void send(std::string line);
    void send_pmi(std::string_view bytes);
    void close() { channel_.close(); }
    // Closes the link, and leaves its connection to the caller.
    Descriptor take_socket();
    bool is_open() const { return channel_.is_open(); }

private:
    void read();

    OnLine on_line_;
    OnEnd on_end_;
    Channel channel_;
    std::string unfinished_;
    int send_error_ = 0;  // the kernel reports an error once, to whichever call comes first
};

// The first and the last of the ports that may be used; 0 for any.
using PortRange = std::pair<uint16_t, uint16_t>;

// Fills in the words, the port and the addresses of `contact`. These throw Error.
Descriptor listen_for_agents(PortRange ports, Contact& contact);
// Returns once oshrun has greeted.
Descriptor call_oshrun(const Contact& contact, double seconds);
// Returns a socket from which to read PE 0's input.
Descriptor call_for_input(const Contact& contact, double seconds);

}  // namespace quietus::oshrun
