#include "common/system/tcp.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>

#include <algorithm>
#include <cerrno>

namespace quietus {
namespace {

constexpr int first_connection_ms = 3000;

Descriptor tcp_socket(int family) {
    Descriptor made(socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    set_option(made.get(), IPPROTO_TCP, TCP_NODELAY, 1);
    return made;
}

}  // namespace

void set_option(int socket, int level, int name, int value) { setsockopt(socket, level, name, &value, sizeof value); }

Descriptor bind_to_free_port(const std::vector<Interface>& interfaces) {
    if (interfaces.empty()) return {};
    const IpAddress& last = interfaces.back().address;  // IPv6 if any is, and such a socket takes IPv4 too
    SocketAddress address(interfaces.size() == 1 ? last : IpAddress{last.family}, 0);
    Descriptor socket = tcp_socket(last.family);
    if (last.family == AF_INET6) set_option(socket.get(), IPPROTO_IPV6, IPV6_V6ONLY, 0);
    return bind(socket.get(), address.get(), address.length) == 0 ? std::move(socket) : Descriptor();
}

uint16_t port_of(int socket) {
    SocketAddress address(IpAddress{AF_INET6}, 0);
    return getsockname(socket, address.get(), &address.length) == 0 ? address.port() : 0;
}

void keep_alive(int socket, double timeout, int sixths) {
    // One period is idle, and each of the others follows an unanswered probe.
    const int period = static_cast<int>(std::clamp(timeout / 6, 1.0, 32767.0));
    set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, period);
    set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, period);
    set_option(socket, IPPROTO_TCP, TCP_KEEPCNT, sixths - 1);
    set_option(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, sixths * period * 1000);  // for connecting
}

Descriptor start_connection(const IpAddress& host, uint16_t port, double timeout) {
    if (host.family == AF_UNSPEC) return {};
    SocketAddress address(host, port);
    Descriptor socket = tcp_socket(host.family);
    keep_alive(socket.get(), timeout);
    const bool started = connect(socket.get(), address.get(), address.length) == 0 || errno == EINPROGRESS;
    return started ? std::move(socket) : Descriptor();
}

bool has_connected(int socket) {
    pollfd ready{socket, POLLOUT, 0};
    while (poll(&ready, 1, first_connection_ms) < 0 && errno == EINTR) continue;
    return ready.revents == POLLOUT;
}

const char* cause_of_loss(int error) {
    if (error == ECONNRESET || error == ECONNREFUSED) return "its process has ended without finalizing";
    return "the link to its host is cut, or that host is down (SHMEM_PEER_TIMEOUT sets how long to wait)";
}

}  // namespace quietus
