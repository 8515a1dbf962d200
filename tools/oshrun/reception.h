// Gives new sockets to a program whose driver has closed the inherited ones. See common/launch/reconnection.h.
#pragma once

#include <functional>
#include <list>
#include <vector>

#include "tools/oshrun/system.h"

namespace quietus::oshrun {

class Reception {
public:
    // Returns the PE's ends of its new sockets, or none to refuse.
    using Reconnect = std::function<std::vector<Descriptor>(int pe)>;

    // Before the PEs are started, since it sets a variable for them.
    Reception(Loop& loop, int pes, Reconnect reconnect);

private:
    void accept_caller();
    void serve(Channel& caller);

    Loop& loop_;
    const int pes_;
    Reconnect reconnect_;
    Channel listener_;
    std::list<Channel> callers_;
};

}  // namespace quietus::oshrun
