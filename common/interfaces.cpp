#include "common/interfaces.h"

#include <ifaddrs.h>
#include <net/if.h>

#include <algorithm>
#include <cstdlib>
#include <string>

#include "common/bits.h"

namespace quietus {

std::vector<Interface> usable_interfaces() {
    const char* setting = getenv("UCX_NET_DEVICES");
    const std::string devices = std::string(",") + (setting != nullptr ? setting : "") + ",";
    std::vector<Interface> named;
    std::vector<Interface> others;
    ifaddrs* list = nullptr;
    if (getifaddrs(&list) != 0) return {};
    for (const ifaddrs* entry = list; entry != nullptr; entry = entry->ifa_next) {
        if (entry->ifa_addr == nullptr || entry->ifa_addr->sa_family != AF_INET || (entry->ifa_flags & IFF_UP) == 0)
            continue;
        const Interface interface {
            load_bytes<sockaddr_in>(entry->ifa_addr).sin_addr.s_addr,
                load_bytes<sockaddr_in>(entry->ifa_netmask).sin_addr.s_addr
        };
        if (devices.find(std::string(",") + entry->ifa_name + ",") != std::string::npos) named.push_back(interface);
        if ((entry->ifa_flags & IFF_LOOPBACK) == 0) others.push_back(interface);
    }
    freeifaddrs(list);
    return named.empty() ? others : named;
}

in_addr_t nearest_address(const std::vector<in_addr_t>& candidates, const std::vector<Interface>& own) {
    const auto distance = [&](in_addr_t candidate) {
        const auto is_own = [&](const Interface& interface) { return interface.address == candidate; };
        const auto is_near = [&](const Interface& interface) {
            return ((interface.address ^ candidate) & interface.mask) == 0;
        };
        if (std::any_of(own.begin(), own.end(), is_own)) return 2;
        return std::any_of(own.begin(), own.end(), is_near) ? 0 : 1;
    };
    return *std::min_element(candidates.begin(), candidates.end(),
                             [&](in_addr_t a, in_addr_t b) { return distance(a) < distance(b); });
}

}  // namespace quietus
