// Keeps hosts outside the job away from this PE's TCP ports, where UCX would carry out whatever arrives.
//
// A filter in the kernel ignores their attempts to connect. Recent kernels take such a filter only from a privileged
// process, and any kernel only a short one. So each connection is checked again when it is accepted.
#pragma once

#include <span>

#include "common/system/interfaces.h"

namespace quietus::spml {

// From now on, the socket is only for this host, and for the job's other hosts once they are known. Returns whether the
// kernel sees to that alone.
bool guard_listener(int listener);
// Opens the sockets that are guarded, and those to come, to these addresses. They replace an earlier init's.
void admit_hosts(std::span<const IpAddress> addresses);
// For whoever accepts a connection, before anything is read from it. True if the listener is not guarded.
bool is_admitted(int listener, int connection);

}  // namespace quietus::spml
