#include "common/system/interfaces.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>

#include <algorithm>
#include <cstdlib>
#include <string>

#include "common/base/bits.h"

namespace quietus {
namespace {

IpAddress ip_address_of(const sockaddr* address, sa_family_t family) {
    IpAddress ip{family};
    if (family == AF_INET) {
        store_bytes(ip.bytes.data(), load_bytes<sockaddr_in>(address).sin_addr);
    } else {
        store_bytes(ip.bytes.data(), load_bytes<sockaddr_in6>(address).sin6_addr);
    }
    return ip;
}

// Another machine cannot use a link-local address without knowing which of its own interfaces leads there.
bool is_reachable(const ifaddrs& entry) {
    if (entry.ifa_addr == nullptr || (entry.ifa_flags & IFF_UP) == 0) return false;
    if (entry.ifa_addr->sa_family != AF_INET6) return entry.ifa_addr->sa_family == AF_INET;
    const in6_addr address = load_bytes<sockaddr_in6>(entry.ifa_addr).sin6_addr;
    return !IN6_IS_ADDR_LINKLOCAL(&address);
}

bool are_on_one_network(const Interface& interface, const IpAddress& other) {
    for (size_t i = 0; i < other.bytes.size(); i++) {
        if (((interface.address.bytes[i] ^ other.bytes[i]) & interface.mask.bytes[i]) != 0) return false;
    }
    return interface.address.family == other.family;
}

}  // namespace

SocketAddress::SocketAddress(const IpAddress& address, uint16_t port)
    : length(address.family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6)) {
    if (address.family == AF_INET) {
        store_bytes(&storage_, sockaddr_in{AF_INET, htons(port), load_bytes<in_addr>(address.bytes.data()), {}});
    } else {
        store_bytes(&storage_, sockaddr_in6{AF_INET6, htons(port), 0, load_bytes<in6_addr>(address.bytes.data()), 0});
    }
}

// It lies at the same place in both families.
uint16_t SocketAddress::port() const { return ntohs(load_bytes<sockaddr_in>(&storage_).sin_port); }

std::vector<Interface> usable_interfaces() {
    const char* setting = getenv("UCX_NET_DEVICES");
    const std::string devices = std::string(",") + (setting != nullptr ? setting : "") + ",";
    std::vector<Interface> named;
    std::vector<Interface> others;
    ifaddrs* list = nullptr;
    if (getifaddrs(&list) != 0) return {};
    for (const ifaddrs* entry = list; entry != nullptr; entry = entry->ifa_next) {
        if (!is_reachable(*entry)) continue;
        const sa_family_t family = entry->ifa_addr->sa_family;
        const Interface found{ip_address_of(entry->ifa_addr, family), ip_address_of(entry->ifa_netmask, family)};
        if (devices.find(std::string(",") + entry->ifa_name + ",") != std::string::npos) named.push_back(found);
        if ((entry->ifa_flags & IFF_LOOPBACK) == 0) others.push_back(found);
    }
    freeifaddrs(list);
    std::vector<Interface> usable = named.empty() ? others : named;
    const auto is_ipv6 = [](const Interface& one) { return one.address.family == AF_INET6; };
    if (!std::all_of(usable.begin(), usable.end(), is_ipv6)) std::erase_if(usable, is_ipv6);
    return usable;
}

IpAddress nearest_address(const std::vector<IpAddress>& candidates, const std::vector<Interface>& own) {
    const auto distance = [&](const IpAddress& candidate) {
        const auto is_own = [&](const Interface& interface) { return interface.address == candidate; };
        const auto is_near = [&](const Interface& interface) { return are_on_one_network(interface, candidate); };
        if (std::any_of(own.begin(), own.end(), is_own)) return 2;
        return std::any_of(own.begin(), own.end(), is_near) ? 0 : 1;
    };
    return *std::min_element(candidates.begin(), candidates.end(),
                             [&](const IpAddress& a, const IpAddress& b) { return distance(a) < distance(b); });
}

}  // namespace quietus
