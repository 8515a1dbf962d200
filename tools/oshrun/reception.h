// Gives new sockets to a program whose driver has closed the inherited ones. See common/launch/reconnection.h.
#pragma once

#include <functional>
#include <list>

#include "tools/oshrun/system.h"

namespace quietus::oshrun {

class Reception {
public:
    // Takes oshrun's ends for that PE, or returns false to refuse.
    using Reconnect = std::function<bool(int pe, Descriptor pmi, Descriptor control)>;

    // Before the PEs are started, since it sets a variable for them.
    Reception(Loop& loop, Reconnect reconnect);

private:
    void accept_caller();
    void serve(Channel& caller);

    Loop& loop_;
    Reconnect reconnect_;
    Channel listener_;
    std::list<Channel> callers_;
};

}  // namespace quietus::oshrun
