#include "common/launch/control_channel.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdlib>

#include "common/system/clock.h"

namespace quietus {
namespace {

constexpr uint64_t time_for_news = 500 * millisecond;

using ControlPacket = std::array<char, 512>;

constinit std::atomic<bool> has_heard_of_saving{false};

// A packet is looked at before it is taken, so that every thread finds `saving` either in the socket or in the flag.
std::optional<std::string_view> peek_at_packet(int fd, ControlPacket& packet) {
    const ssize_t length = recv(fd, packet.data(), packet.size(), MSG_PEEK | MSG_DONTWAIT);
    if (length < 0 && errno != ECONNRESET) return std::nullopt;
    const std::string_view text(packet.data(), length > 0 ? length : 0);
    if (text == "saving") has_heard_of_saving = true;
    return text;
}

}  // namespace

int control_channel() {
    // Read once, by init at the latest: the program may clear its environment.
    static const int fd = [] {
        const char* text = getenv(control_channel_variable);
        return text != nullptr ? static_cast<int>(strtol(text, nullptr, 10)) : -1;
    }();
    // The variable is inherited further than the socket, so the number may mean something else by now.
    int type = 0;
    socklen_t length = sizeof type;
    if (getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &length) != 0 || type != SOCK_SEQPACKET) return -1;
    fcntl(fd, F_SETFD, FD_CLOEXEC);
    return fd;
}

void tell_oshrun(std::string_view packet) {
    const int fd = control_channel();
    if (fd >= 0) send(fd, packet.data(), packet.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
}

std::optional<std::string> hear_from_oshrun(int limit_ms) {
    pollfd channel{control_channel(), POLLIN, 0};
    if (channel.fd < 0 || TEMP_FAILURE_RETRY(poll(&channel, 1, limit_ms)) <= 0) return std::nullopt;
    ControlPacket packet{};
    const std::optional<std::string_view> text = peek_at_packet(channel.fd, packet);
    if (!text) return std::nullopt;
    recv(channel.fd, nullptr, 0, MSG_DONTWAIT);
    return std::string(*text);
}

bool job_is_saving() {
    ControlPacket packet{};
    const int callers_errno = errno;  // it may be about to report it
    peek_at_packet(control_channel(), packet);
    errno = callers_errno;
    return has_heard_of_saving;
}

bool job_begins_saving() { return control_channel() >= 0 && sleep_until(job_is_saving, time_for_news); }

}  // namespace quietus
