#include "common/launch/reconnection.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <string>

#include "common/base/bits.h"
#include "common/system/descriptor.h"

namespace quietus {

void reconnect_to_oshrun() {
    const char* name = getenv(oshrun_address_variable);
    const char* rank = getenv("PMI_RANK");
    if (name == nullptr || rank == nullptr) return;
    sockaddr_un address{AF_UNIX, {}};
    const size_t length = std::string_view(name).copy(address.sun_path + 1, sizeof address.sun_path - 1);
    const Descriptor oshrun(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
    ucred owner{};
    socklen_t size = sizeof owner;
    if (connect(oshrun.get(), reinterpret_cast<sockaddr*>(&address), offsetof(sockaddr_un, sun_path) + 1 + length) !=
            0 ||
        getsockopt(oshrun.get(), SOL_SOCKET, SO_PEERCRED, &owner, &size) != 0 || owner.uid != geteuid() ||
        send(oshrun.get(), rank, std::string_view(rank).size(), MSG_NOSIGNAL) < 0) {
        return;
    }

    char byte = 0;
    iovec data{&byte, 1};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(2 * sizeof(int))> control{};
    msghdr message{};
    message.msg_iov = &data;
    message.msg_iovlen = 1;
    message.msg_control = control.data();
    message.msg_controllen = control.size();
    if (TEMP_FAILURE_RETRY(recvmsg(oshrun.get(), &message, MSG_CMSG_CLOEXEC)) != 1) return;
    const cmsghdr* rights = CMSG_FIRSTHDR(&message);
    if (rights == nullptr || rights->cmsg_len != CMSG_LEN(2 * sizeof(int))) return;
    const auto sockets = load_bytes<std::array<int, 2>>(CMSG_DATA(rights));
    setenv("PMI_FD", std::to_string(sockets[0]).c_str(), 1);
    setenv("QUIETUS_CONTROL_FD", std::to_string(sockets[1]).c_str(), 1);
}

}  // namespace quietus
