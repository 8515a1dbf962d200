// Keeps hosts outside the job away from this PE's TCP ports, where UCX would carry out whatever arrives.
#pragma once

#include <span>

#include "common/system/interfaces.h"

namespace quietus::spml {

// From now on, the socket takes connections only from this host, and from the job's other hosts once they are known.
void guard_listener(int listener);
// Opens the sockets that are guarded, and those to come, to these addresses. A later init has the same hosts.
void admit_hosts(std::span<const IpAddress> addresses);

}  // namespace quietus::spml
