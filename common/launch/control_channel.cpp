#include "common/launch/control_channel.h"

#include <fcntl.h>
#include <sys/socket.h>

#include <array>
#include <atomic>
#include <cstdlib>

namespace quietus {

int control_channel() {
    // Read once, by init at the latest: the program may clear its environment.
    static const int fd = [] {
        const char* text = getenv("QUIETUS_CONTROL_FD");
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

bool job_is_saving() {
    static constinit std::atomic<bool> has_heard{false};
    std::array<char, 8> next{};
    const int fd = control_channel();
    if (fd >= 0 && recv(fd, next.data(), next.size() - 1, MSG_PEEK | MSG_DONTWAIT) > 0 &&
        next.data() == std::string_view("saving"))
        has_heard = true;
    return has_heard;
}

}  // namespace quietus
