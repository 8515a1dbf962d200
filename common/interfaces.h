// This machine's IPv4 interfaces, and which of another machine's addresses they reach best.
#pragma once

#include <netinet/in.h>

#include <vector>

namespace quietus {

struct Interface {
    in_addr_t address;
    in_addr_t mask;
};

// Those that UCX_NET_DEVICES names, if it names any; otherwise all that are up but loopback.
std::vector<Interface> usable_interfaces();

// Prefers one on a network of our own. One that is our own comes last: many machines have the same container bridge.
in_addr_t nearest_address(const std::vector<in_addr_t>& candidates, const std::vector<Interface>& own);

}  // namespace quietus
