#include "common/launch/reconnection.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <string>

#include "common/base/bits.h"
#include "common/launch/control_channel.h"
#include "common/system/descriptor.h"

namespace quietus {

void reconnect_to_oshrun(int own_rank) {
    const char* name = getenv(oshrun_address_variable);
    if (name == nullptr) return;
    const std::string rank = std::to_string(own_rank);
    sockaddr_un address{AF_UNIX, {}};
    const size_t length = std::string_view(name).copy(address.sun_path + 1, sizeof address.sun_path - 1);
    const Descriptor oshrun(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
    ucred owner{};
    socklen_t size = sizeof owner;
    if (connect(oshrun.get(), reinterpret_cast<sockaddr*>(&address), offsetof(sockaddr_un, sun_path) + 1 + length) !=
            0 ||
        getsockopt(oshrun.get(), SOL_SOCKET, SO_PEERCRED, &owner, &size) != 0 || owner.uid != geteuid() ||
        send(oshrun.get(), rank.data(), rank.size(), MSG_NOSIGNAL) < 0) {
        return;
    }

    std::array<char, 16> pes{};
    iovec data{pes.data(), pes.size() - 1};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(2 * sizeof(int))> control{};
    msghdr message{};
    message.msg_iov = &data;
    message.msg_iovlen = 1;
    message.msg_control = control.data();
    message.msg_controllen = control.size();
    if (TEMP_FAILURE_RETRY(recvmsg(oshrun.get(), &message, MSG_CMSG_CLOEXEC)) <= 0) return;
    const cmsghdr* rights = CMSG_FIRSTHDR(&message);
    if (rights == nullptr) return;
    const auto sockets = load_bytes<std::array<int, 2>>(CMSG_DATA(rights));
    setenv(control_channel_variable, std::to_string(sockets[0]).c_str(), 1);
    if (rights->cmsg_len != CMSG_LEN(sizeof sockets)) return;
    setenv("PMI_FD", std::to_string(sockets[1]).c_str(), 1);
    setenv("PMI_RANK", rank.c_str(), 1);
    setenv("PMI_SIZE", pes.data(), 1);
}

}  // namespace quietus
