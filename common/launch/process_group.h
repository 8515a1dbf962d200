// The process manager of a job that the program has put together itself. The members do a launcher's work for each
// other, over a tree of sockets that a thread of each one serves: they pass on values and fences, and all end when one
// fails or dies.
#pragma once

#include <functional>

#include "common/launch/member_tree.h"
#include "common/launch/process_manager.h"

namespace quietus {

class ProcessGroup : public ProcessManager {
public:
    // Tells this group from those beside it and before it.
    virtual uint32_t tag() const = 0;
};

// Every member calls it; see form_tree. While it waits for the others, another thread calls `meanwhile` now and then.
// The result lasts until the next call.
ProcessGroup& join_group(const Membership& membership, double peer_timeout, std::function<void()> meanwhile);

}  // namespace quietus
