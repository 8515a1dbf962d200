#include "common/system/interfaces.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <string>

#include "common/base/bits.h"
#include "common/ending/failure.h"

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

std::vector<Interface> all_interfaces() {
    std::vector<Interface> found;
    ifaddrs* list = nullptr;
    if (getifaddrs(&list) != 0) fail("cannot list this host's network addresses: %s", strerror(errno));
    for (const ifaddrs* entry = list; entry != nullptr; entry = entry->ifa_next) {
        if (!is_reachable(*entry)) continue;
        const sa_family_t family = entry->ifa_addr->sa_family;
        found.push_back({ip_address_of(entry->ifa_addr, family), ip_address_of(entry->ifa_netmask, family),
                         entry->ifa_name, (entry->ifa_flags & IFF_LOOPBACK) != 0});
    }
    freeifaddrs(list);
    return found;
}

}  // namespace

bool Interface::shares_network_with(const IpAddress& other) const {
    for (size_t i = 0; i < other.bytes.size(); i++) {
        if (((address.bytes[i] ^ other.bytes[i]) & mask.bytes[i]) != 0) return false;
    }
    return address.family == other.family;
}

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
    const auto is_named = [&](const Interface& one) {
        return devices.find(',' + one.device + ',') != std::string::npos;
    };
    const std::vector<Interface> all = all_interfaces();
    const bool names_any = std::any_of(all.begin(), all.end(), is_named);
    std::vector<Interface> usable;
    for (const int family : {AF_INET, AF_INET6}) {
        for (const Interface& one : all) {
            if (one.address.family != family || (names_any ? !is_named(one) : one.is_loopback)) continue;
            const auto is_preferred = [&](const Interface& other) {
                return other.device == one.device && other.address.family != family;
            };
            if (std::none_of(usable.begin(), usable.end(), is_preferred)) usable.push_back(one);
        }
    }
    return usable;
}

std::vector<IpAddress> own_addresses() {
    std::vector<IpAddress> addresses;
    for (const Interface& interface : all_interfaces()) addresses.push_back(interface.address);
    return addresses;
}

IpAddress peer_address(int connection) {
    SocketAddress peer({AF_INET6}, 0);
    if (getpeername(connection, peer.get(), &peer.length) != 0) return {};
    const IpAddress address = ip_address_of(peer.get(), peer.get()->sa_family);
    const auto as_ipv6 = load_bytes<in6_addr>(address.bytes.data());
    if (address.family == AF_INET || !IN6_IS_ADDR_V4MAPPED(&as_ipv6)) return address;
    IpAddress ipv4{AF_INET};
    std::copy(address.bytes.end() - sizeof(in_addr), address.bytes.end(), ipv4.bytes.begin());
    return ipv4;
}

IpAddress nearest_address(const std::vector<IpAddress>& candidates, const std::vector<Interface>& own) {
    const auto distance = [&](const IpAddress& candidate) {
        const auto is_own = [&](const Interface& interface) { return interface.address == candidate; };
        const auto is_near = [&](const Interface& interface) { return interface.shares_network_with(candidate); };
        if (std::any_of(own.begin(), own.end(), is_own)) return 2;
        return std::any_of(own.begin(), own.end(), is_near) ? 0 : 1;
    };
    return *std::min_element(candidates.begin(), candidates.end(),
                             [&](const IpAddress& a, const IpAddress& b) { return distance(a) < distance(b); });
}

}  // namespace quietus
