// The signals that the supervisor gets, from their sender or through the process above it.
#pragma once

#include <functional>
#include <set>

#include "tools/oshrun/process_tree.h"
#include "tools/oshrun/system.h"

namespace quietus::oshrun {

// A signal to a whole process group or batch job reaches its processes within this many seconds of each other.
constexpr double spread_of_group_signal = 0.05;

class Signals {
public:
    // `on_signal` hears of all but SIGCHLD. `reap` follows, so that PEs which Ctrl-C has killed are no failures.
    Signals(Loop& loop, const SignalSetup& setup, std::function<void(int)> on_signal, std::function<void()> reap);

    // Whether both of oshrun's processes got the signal since this was last asked. Then so did the PEs.
    bool went_to_whole_group(int number);

private:
    void read_all();

    std::function<void(int)> on_signal_;
    std::function<void()> reap_;
    Channel channel_;
    std::set<int> direct_;
    std::set<int> relayed_;
};

}  // namespace quietus::oshrun
