// Notices a lost host where no TCP connection reaches it, as in a cluster with RDMA but no IP: a message goes to one of
// its PEs now and then.
#pragma once

#include <functional>

#include "common/system/event_loop.h"

namespace quietus::spml {

class Heartbeat {
public:
    // `beat` sends a message, unless the last one is still unanswered, and returns whether it did.
    //
    // Over a reliable connection the device reports an error when the other device is silent. Otherwise only the PE
    // itself answers, and one that is silent for `timeout` seconds is taken for lost.
    Heartbeat(EventLoop& loop, int pe, double timeout, bool is_reliable, std::function<bool()> beat);

private:
    void on_timer();

    int pe_;
    uint64_t period_;
    bool is_reliable_;
    std::function<bool()> beat_;
    int missed_ = 0;
    Event timer_;
};

}  // namespace quietus::spml
