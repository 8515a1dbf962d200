// This machine's IP interfaces, and which of another machine's addresses they reach best.
#pragma once

#include <sys/socket.h>

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace quietus {

struct IpAddress {
    sa_family_t family = AF_UNSPEC;
    std::array<uint8_t, 16> bytes{};  // IPv4 uses the first four; all zero stands for any address

    bool operator==(const IpAddress&) const = default;
};

// An address and a port, as the system calls take them.
class SocketAddress {
public:
    SocketAddress(const IpAddress& address, uint16_t port);
    sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage_); }
    uint16_t port() const;

    socklen_t length;

private:
    sockaddr_storage storage_{};
};

struct Interface {
    IpAddress address;
    IpAddress mask;
    std::string device{};
    bool is_loopback = false;

    bool shares_network_with(const IpAddress& other) const;
};

// Those that UCX_NET_DEVICES names, if it names any; otherwise all that are up but loopback. As with UCX, a device's
// IPv6 addresses count only if it has no IPv4 address. They come last.
std::vector<Interface> usable_interfaces();
// Every address from which this machine may connect to another, or to itself.
std::vector<IpAddress> own_addresses();

// The other end of a connection, as IPv4 if it is that. No family if the connection has gone.
IpAddress peer_address(int connection);

// Prefers one on a network of our own. One that is our own comes last: many machines have the same container bridge.
IpAddress nearest_address(const std::vector<IpAddress>& candidates, const std::vector<Interface>& own);

}  // namespace quietus
