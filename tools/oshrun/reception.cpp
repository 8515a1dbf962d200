#include "tools/oshrun/reception.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <array>

#include "common/launch/pmi_line.h"
#include "common/launch/reconnection.h"

namespace quietus::oshrun {
namespace {

// Given no name, the kernel picks one that is free.
Descriptor listen_for_programs() {
    Descriptor listener(checked(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), "create a socket"));
    sockaddr_un address{AF_UNIX, {}};
    socklen_t length = sizeof address;
    checked(bind(listener.get(), reinterpret_cast<sockaddr*>(&address), sizeof address.sun_family), "name a socket");
    checked(getsockname(listener.get(), reinterpret_cast<sockaddr*>(&address), &length), "name a socket");
    checked(listen(listener.get(), SOMAXCONN), "listen on a socket");
    setenv(oshrun_address_variable, address.sun_path + 1, 1);
    return listener;
}

void send_sockets(int caller, std::string text, const std::vector<Descriptor>& ends) {
    std::array<int, 2> sockets{ends.front().get(), ends.back().get()};
    const size_t size = ends.size() * sizeof(int);
    iovec data{text.data(), text.size()};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof sockets)> control{};
    msghdr message{};
    message.msg_iov = &data;
    message.msg_iovlen = 1;
    message.msg_control = control.data();
    message.msg_controllen = CMSG_SPACE(size);
    cmsghdr* rights = CMSG_FIRSTHDR(&message);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = CMSG_LEN(size);
    memcpy(CMSG_DATA(rights), sockets.data(), size);
    sendmsg(caller, &message, MSG_NOSIGNAL | MSG_DONTWAIT);
}

}  // namespace

Reception::Reception(Loop& loop, int pes, Reconnect reconnect)
    : loop_(loop),
      pes_(pes),
      reconnect_(std::move(reconnect)),
      listener_(loop, listen_for_programs(), [this] { accept_caller(); }) {}

// Any user can connect to an abstract socket.
void Reception::accept_caller() {
    callers_.remove_if([](const Channel& caller) { return !caller.is_open(); });
    Descriptor caller(accept4(listener_.fd(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    ucred peer{};
    socklen_t length = sizeof peer;
    if (getsockopt(caller.get(), SOL_SOCKET, SO_PEERCRED, &peer, &length) != 0 || peer.uid != geteuid()) return;
    const int fd = caller.get();
    callers_.emplace_back(loop_, std::move(caller),
                          [this, fd] { serve(*std::ranges::find(callers_, fd, &Channel::fd)); });
}

void Reception::serve(Channel& caller) {
    std::array<char, 16> rank{};
    recv(caller.fd(), rank.data(), rank.size() - 1, 0);
    const std::vector<Descriptor> ends = reconnect_(pmi::to_integer(rank.data()).value_or(-1));
    if (!ends.empty()) send_sockets(caller.fd(), std::to_string(pes_), ends);
    caller.close();
}

}  // namespace quietus::oshrun
