#include "common/launch/pmi_socket.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdint>
#include <cstring>

namespace quietus {
namespace {

template <typename Value>
Value socket_option(int fd, int name) {
    Value value{};
    socklen_t size = sizeof value;
    getsockopt(fd, SOL_SOCKET, name, &value, &size);
    return value;
}

bool names_this_host(const std::string& host) {
    std::array<char, HOST_NAME_MAX + 1> own{};
    gethostname(own.data(), own.size() - 1);
    return host == "localhost" || host == own.data();
}

}  // namespace

PmiSocket::PmiSocket(int fd) : fd_(fd) {
    struct stat status {};
    if (fstat(fd, &status) != 0) return;
    device_ = status.st_dev;
    inode_ = status.st_ino;
    // A program that this PE starts must not speak in its name.
    fcntl(fd, F_SETFD, FD_CLOEXEC);
}

bool PmiSocket::is_inherited(int fd) {
    return socket_option<int>(fd, SO_DOMAIN) == AF_UNIX && socket_option<int>(fd, SO_TYPE) == SOCK_STREAM &&
           socket_option<ucred>(fd, SO_PEERCRED).pid != getpid();
}

int PmiSocket::dial(std::string_view address, std::string& cause) {
    const size_t colon = address.rfind(':');
    const auto port = pmi::to_integer<uint16_t>(address.substr(colon + 1));
    if (colon == std::string_view::npos || !port) {
        cause = "it is not HOST:PORT";
        return -1;
    }
    // No resolver is used, as a static program has none.
    const std::string host(address.substr(0, colon));
    sockaddr_in server{};
    server.sin_family = AF_INET;
    server.sin_port = htons(*port);
    if (inet_pton(AF_INET, names_this_host(host) ? "127.0.0.1" : host.c_str(), &server.sin_addr) != 1) {
        cause = "it names another host";
        return -1;
    }
    const int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || connect(fd, reinterpret_cast<const sockaddr*>(&server), sizeof server) != 0) {
        cause = strerror(errno);
        if (fd >= 0) close(fd);
        return -1;
    }
    const int on = 1;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    return fd;
}

bool PmiSocket::gone() const {
    struct stat status {};
    return fstat(fd_, &status) != 0 || status.st_dev != device_ || status.st_ino != inode_;
}

// False only when the deadline passed: the caller finds out about anything else by trying again.
bool PmiSocket::wait_for(short event, Deadline deadline) const {
    pollfd wanted{fd_, event, 0};
    return poll(&wanted, 1, deadline.remaining_ms()) != 0;
}

bool PmiSocket::send(std::string_view line, Deadline deadline) {
    while (!line.empty()) {
        if (gone()) return false;
        const ssize_t sent = ::send(fd_, line.data(), line.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
        if (sent >= 0) {
            line.remove_prefix(static_cast<size_t>(sent));
        } else if ((errno != EAGAIN && errno != EINTR) || !wait_for(POLLOUT, deadline)) {
            broken_ = true;
            return false;
        }
    }
    return true;
}

std::optional<pmi::Line> PmiSocket::receive(Deadline deadline) {
    for (;;) {
        if (auto line = reader_.next()) return line;
        if (reader_.refused()) broken_ = true;
        if (broken_ || gone() || !wait_for(POLLIN, deadline) || gone()) return std::nullopt;
        std::array<char, pmi::max_line> bytes{};
        const ssize_t count = recv(fd_, bytes.data(), bytes.size(), MSG_DONTWAIT);
        if (count > 0) {
            reader_.feed({bytes.data(), static_cast<size_t>(count)});
        } else if (count == 0 || (errno != EAGAIN && errno != EINTR)) {
            broken_ = true;
        }
    }
}

}  // namespace quietus
