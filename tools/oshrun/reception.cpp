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

void send_sockets(int caller, std::array<int, 2> sockets) {
    char byte = 0;
    iovec data{&byte, 1};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof sockets)> control{};
    msghdr message{};
    message.msg_iov = &data;
    message.msg_iovlen = 1;
    message.msg_control = control.data();
    message.msg_controllen = control.size();
    cmsghdr* rights = CMSG_FIRSTHDR(&message);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = CMSG_LEN(sizeof sockets);
    memcpy(CMSG_DATA(rights), sockets.data(), sizeof sockets);
    sendmsg(caller, &message, MSG_NOSIGNAL | MSG_DONTWAIT);
}

}  // namespace

Reception::Reception(Loop& loop, Reconnect reconnect)
    : loop_(loop),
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
    Descriptor pmi;
    Descriptor control;
    Descriptor their_pmi;
    Descriptor their_control;
    if (connect_sockets(SOCK_STREAM, pmi, their_pmi) && connect_sockets(SOCK_SEQPACKET, control, their_control) &&
        reconnect_(pmi::to_integer(rank.data()).value_or(-1), std::move(pmi), std::move(control))) {
        send_sockets(caller.fd(), {their_pmi.get(), their_control.get()});
    }
    caller.close();
}

}  // namespace quietus::oshrun
