#include "spml/bootstrap/neighbours.h"

#include <sched.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include "common/base/bits.h"
#include "common/ending/failure.h"
#include "common/output/message.h"
#include "common/system/clock.h"
#include "common/system/resources.h"

namespace quietus::spml {
namespace {

[[noreturn]] void give_up(const char* step) {
    const int error = errno;
    // If a neighbour has died, whoever ends the job for that can name it and knows its status.
    if (error == ECONNRESET || error == EPIPE) sleep_for(second);
    fail("cannot reach the other PEs on this host: %s: %s", step, strerror(error));
}

template <class Call>
auto retrying(Call call) {
    auto result = call();
    while (result < 0 && errno == EINTR) result = call();
    return result;
}

sockaddr_un meeting_point(uint64_t job) {
    uint64_t machine = 0;
    for (const char c : machine_identity()) machine = mix(machine, c);
    sockaddr_un address{};
    address.sun_family = AF_UNIX;
    snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "quietus-%016lx-%016lx", job, machine);
    return address;
}

// Any user may connect to an abstract socket, or bind it first.
bool is_same_user(int socket) {
    ucred peer{};
    socklen_t length = sizeof peer;
    return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &length) == 0 && peer.uid == geteuid();
}

// A number with descriptors attached.
struct FileMessage {
    FileMessage() {
        header.msg_iov = &data;
        header.msg_iovlen = 1;
        header.msg_control = control.data();
        header.msg_controllen = control.size();
    }

    int sender = 0;
    iovec data{&sender, sizeof sender};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(most_passed_files * sizeof(int))> control{};
    msghdr header{};
};

void send_files(int socket, int sender, std::span<const int> files) {
    FileMessage message;
    message.sender = sender;
    cmsghdr* rights = CMSG_FIRSTHDR(&message.header);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = CMSG_LEN(files.size_bytes());
    std::copy(files.begin(), files.end(), reinterpret_cast<int*>(CMSG_DATA(rights)));
    message.header.msg_controllen = CMSG_SPACE(files.size_bytes());
    if (retrying([&] { return sendmsg(socket, &message.header, MSG_NOSIGNAL); }) < 0) give_up("sendmsg");
}

struct ReceivedFiles {
    int sender;
    std::vector<Descriptor> files;
};

ReceivedFiles receive_files(int socket) {
    FileMessage message;
    errno = ECONNRESET;
    if (retrying([&] { return recvmsg(socket, &message.header, MSG_CMSG_CLOEXEC); }) <= 0) give_up("recvmsg");
    errno = EMFILE;
    if ((message.header.msg_flags & MSG_CTRUNC) != 0) give_up("recvmsg");
    ReceivedFiles received{message.sender, {}};
    const cmsghdr* rights = CMSG_FIRSTHDR(&message.header);
    for (size_t at = 0; rights != nullptr && CMSG_LEN(at) < rights->cmsg_len; at += sizeof(int)) {
        received.files.emplace_back(load_bytes<int>(CMSG_DATA(rights) + at));
    }
    return received;
}

// After the fence every neighbour has connected. Accepting during it keeps the backlog from filling.
std::vector<Descriptor> accept_neighbours(Launcher& launcher, int listener) {
    std::vector<Descriptor> guests;
    const auto accept_waiting = [&] {
        while (Descriptor guest{accept4(listener, nullptr, nullptr, SOCK_CLOEXEC)}) {
            if (is_same_user(guest.get())) guests.push_back(std::move(guest));
        }
        if (errno != EAGAIN) give_up("accept");
    };
    if (listen(listener, launcher.size()) != 0) give_up("listen");
    launcher.fence(accept_waiting);
    accept_waiting();
    return guests;
}

MachineFiles visit(Launcher& launcher, const sockaddr_un& address, std::string_view introduction) {
    Descriptor host(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
    const uint64_t deadline = now() + 60 * second;
    // The winner may not be listening yet.
    while (connect(host.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
        if ((errno != ECONNREFUSED && errno != EINTR) || now() > deadline) give_up("connect");
        sleep_for(50 * microsecond);
    }
    errno = EACCES;
    if (!is_same_user(host.get())) give_up("connect");
    if (send(host.get(), introduction.data(), introduction.size(), MSG_NOSIGNAL) < 0) give_up("send");
    launcher.fence();
    std::vector<Descriptor> received = receive_files(host.get()).files;
    MachineFiles files{std::move(received.at(0)), std::move(received.at(1)), {}};
    files.sockets.ends.push_back(std::move(host));
    return files;
}

}  // namespace

MachineFiles meet_neighbours(Launcher& launcher, std::string_view introduction,
                             FunctionRef<Descriptor(const std::vector<std::string>&)> create_table) {
    std::vector<Descriptor> guests;
    if (launcher.size() > 1) {
        launcher.agree_on_job();
        const sockaddr_un address = meeting_point(launcher.job());
        const Descriptor listener(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
        if (bind(listener.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
            if (errno != EADDRINUSE) give_up("bind");
            return visit(launcher, address, introduction);
        }
        guests = accept_neighbours(launcher, listener.get());
    }
    std::vector<std::string> introductions(guests.size() + 1, std::string(introduction));
    for (size_t i = 0; i < guests.size(); i++) {
        std::string& theirs = introductions[i];
        const ssize_t length = retrying([&] { return recv(guests[i].get(), theirs.data(), theirs.size(), MSG_TRUNC); });
        if (length != static_cast<ssize_t>(theirs.size()))
            fail("the PEs on this host run different versions of Quietus");
    }
    MachineFiles files{create_table(introductions), Descriptor(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)), {}};
    if (!files.table || !files.bell) give_up("creating their shared table");
    for (const Descriptor& guest : guests) send_files(guest.get(), 0, {{files.table.get(), files.bell.get()}});
    files.sockets = {std::move(guests), true};
    return files;
}

void pass_files_around(const NeighbourSockets& sockets, int members, int own_index, std::span<const int> files,
                       FunctionRef<void(int, const std::vector<Descriptor>&)> take) {
    if (!sockets.is_winner) {
        send_files(sockets.ends[0].get(), own_index, files);
        for (int turn = 0; turn < members; turn++) {
            const ReceivedFiles received = receive_files(sockets.ends[0].get());
            take(received.sender, received.files);
        }
        return;
    }
    const auto send_to_all = [&](int sender, std::span<const int> theirs) {
        for (const Descriptor& guest : sockets.ends) send_files(guest.get(), sender, theirs);
    };
    send_to_all(own_index, files);
    take(own_index, {});
    for (const Descriptor& guest : sockets.ends) {
        const ReceivedFiles received = receive_files(guest.get());
        std::vector<int> theirs(received.files.size());
        std::ranges::transform(received.files, theirs.begin(), &Descriptor::get);
        send_to_all(received.sender, theirs);
        take(received.sender, received.files);
    }
}

}  // namespace quietus::spml
