#include "tools/oshrun/agent_link.h"

#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/random.h>

#include <algorithm>
#include <array>
#include <vector>

#include "common/launch/deadline.h"
#include "common/launch/pmi_line.h"
#include "common/system/resources.h"
#include "common/system/tcp.h"

namespace quietus::oshrun {
namespace {

constexpr size_t longest_line = 2 * sizeof(Channel::Buffer);
constexpr int sixths_for_oshrun = 4;
constexpr int sixths_for_agent = 6;
// An address that has not answered by then gets company from the next one.
constexpr int head_start_ms = 250;
constexpr IpAddress loopback{AF_INET, {127, 0, 0, 1}};

Descriptor tcp_socket(int family) { return Descriptor(socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)); }

int in_ms(double seconds) { return static_cast<int>(std::min(seconds, 1e6) * 1000); }

std::string random_word() {
    std::array<char, 16> bytes{};
    checked(static_cast<int>(getrandom(bytes.data(), bytes.size(), 0)), "get random numbers");
    return pmi::to_hex({bytes.data(), bytes.size()});
}

// A launcher calls back to this host's name. With that address first, the agents share its link, and so notice its
// loss.
std::vector<IpAddress> addresses_of_this_host() {
    std::vector<IpAddress> addresses = own_addresses();
    std::erase_if(addresses, [](const IpAddress& address) {
        return address.family == AF_INET ? address.bytes[0] == loopback.bytes[0] : text_of(address) == "::1";
    });
    addrinfo wanted{};
    wanted.ai_family = AF_INET;
    addrinfo* named = nullptr;
    if (addresses.size() < 2 || getaddrinfo(host_name().c_str(), nullptr, &wanted, &named) != 0) return addresses;
    IpAddress first{AF_INET};
    memcpy(first.bytes.data(), &reinterpret_cast<sockaddr_in*>(named->ai_addr)->sin_addr, sizeof(in_addr));
    freeaddrinfo(named);
    std::stable_partition(addresses.begin(), addresses.end(),
                          [&](const IpAddress& address) { return address == first; });
    return addresses;
}

// Many hosts have the same address on a container bridge, so one that this host has too leads nowhere, unless all do.
std::vector<IpAddress> addresses_to_try(std::vector<IpAddress> addresses) {
    const std::vector<IpAddress> own = own_addresses();
    std::erase_if(addresses, [&](const IpAddress& address) { return std::ranges::count(own, address) > 0; });
    return addresses.empty() ? std::vector{loopback} : addresses;
}

}  // namespace

AgentLink::AgentLink(Loop& loop, Descriptor socket, OnLine on_line, OnEnd on_end)
    : on_line_(std::move(on_line)), on_end_(std::move(on_end)), channel_(loop, std::move(socket), [this] { read(); }) {
    fcntl(channel_.fd(), F_SETFL, 0);  // a line is sent whole
    set_option(channel_.fd(), IPPROTO_TCP, TCP_NODELAY, 1);
}

void AgentLink::keep_alive(double seconds, Side side) {
    quietus::keep_alive(channel_.fd(), seconds, side == Side::oshrun ? sixths_for_oshrun : sixths_for_agent);
}

void AgentLink::send(std::string line) {
    line += '\n';
    if (::send(channel_.fd(), line.data(), line.size(), MSG_NOSIGNAL) < 0 && send_error_ == 0) send_error_ = errno;
}

void AgentLink::send_pmi(std::string_view bytes) {
    for (size_t done = 0; done < bytes.size(); done += pmi::max_line)
        send("pmi " + pmi::to_hex(bytes.substr(done, pmi::max_line)));
}

Descriptor AgentLink::take_socket() {
    Descriptor socket(checked(fcntl(channel_.fd(), F_DUPFD_CLOEXEC, 0), "keep a connection"));
    close();
    return socket;
}

void AgentLink::read() {
    Channel::Buffer buffer;
    const ssize_t count = recv(channel_.fd(), buffer.data(), buffer.size(), MSG_DONTWAIT);
    const int error = count < 0 ? errno : send_error_;
    if (count < 0 && (error == EAGAIN || error == EINTR)) return;
    if (count <= 0 || unfinished_.size() > longest_line) {
        close();
        return on_end_(error != 0 && error != ECONNRESET && error != EPIPE);
    }
    unfinished_.append(buffer.data(), static_cast<size_t>(count));
    for (size_t end = 0; is_open() && (end = unfinished_.find('\n')) != std::string::npos;) {
        std::string_view line(unfinished_.data(), end);
        const std::string_view word = take_word(line);
        on_line_(word, line);
        unfinished_.erase(0, end + 1);
    }
}

Descriptor listen_for_agents(PortRange ports, Contact& contact) {
    contact.greeting = random_word();
    contact.secret = random_word();
    contact.addresses = addresses_of_this_host();
    const bool has_ipv6 = std::ranges::count(contact.addresses, AF_INET6, &IpAddress::family) > 0;
    const IpAddress any{static_cast<sa_family_t>(has_ipv6 ? AF_INET6 : AF_INET)};
    for (int port = ports.first;; port++) {
        Descriptor listener = tcp_socket(any.family);
        checked(listener.get(), "create a socket");
        if (has_ipv6) set_option(listener.get(), IPPROTO_IPV6, IPV6_V6ONLY, 0);
        set_option(listener.get(), SOL_SOCKET, SO_REUSEADDR, 1);  // or each job would use up a port for a minute
        SocketAddress address(any, static_cast<uint16_t>(port));
        if (bind(listener.get(), address.get(), address.length) == 0 && listen(listener.get(), SOMAXCONN) == 0) {
            checked(getsockname(listener.get(), address.get(), &address.length), "name a socket");
            contact.port = address.port();
            return listener;
        }
        checked(port >= ports.second ? -1 : 0, "get a port for the PEs to call");
    }
}

Descriptor call_oshrun(const Contact& contact, double seconds) {
    const std::vector<IpAddress> addresses = addresses_to_try(contact.addresses);
    const std::string greeting = contact.greeting + '\n';
    std::vector<Descriptor> calls;
    int cause = ETIMEDOUT;
    size_t tried = 0;
    for (const Deadline deadline(in_ms(seconds)); !deadline.passed();) {
        if (tried < addresses.size()) {
            SocketAddress address(addresses[tried], contact.port);
            Descriptor call = tcp_socket(addresses[tried++].family);
            if (!call || (connect(call.get(), address.get(), address.length) != 0 && errno != EINPROGRESS)) {
                cause = errno;
                continue;
            }
            set_option(call.get(), SOL_SOCKET, SO_RCVLOWAT, static_cast<int>(greeting.size()));
            calls.push_back(std::move(call));
        }
        if (calls.empty()) break;
        std::vector<pollfd> answers;
        answers.reserve(calls.size());
        for (const Descriptor& call : calls) answers.push_back({call.get(), POLLIN, 0});
        poll(answers.data(), answers.size(), tried < addresses.size() ? head_start_ms : deadline.remaining_ms());
        for (size_t i = 0; i < calls.size(); i++) {
            if (answers[i].revents == 0) continue;
            std::string heard(greeting.size(), '\0');
            cause = recv(calls[i].get(), heard.data(), heard.size(), 0) < 0 ? errno : ECONNREFUSED;
            if (heard == greeting) {
                set_option(calls[i].get(), SOL_SOCKET, SO_RCVLOWAT, 1);
                return std::move(calls[i]);
            }
            calls[i].reset();
        }
        std::erase_if(calls, [](const Descriptor& call) { return !call; });
    }
    std::string names;
    for (const IpAddress& address : addresses) names += (names.empty() ? "" : " or ") + text_of(address);
    throw Error("cannot reach oshrun at port " + std::to_string(contact.port) + " of " + names + ": " +
                strerror(calls.empty() ? cause : ETIMEDOUT) + "; the job's hosts must be able to connect to that one");
}

Descriptor call_for_input(const Contact& contact, double seconds) {
    Descriptor call = call_oshrun(contact, seconds);
    fcntl(call.get(), F_SETFL, 0);
    const std::string request = "input " + contact.secret + '\n';
    send(call.get(), request.data(), request.size(), MSG_NOSIGNAL);
    pollfd answer{call.get(), POLLIN, 0};
    char consent = 0;
    if (poll(&answer, 1, in_ms(seconds)) <= 0 || recv(call.get(), &consent, 1, 0) != 1)
        throw Error("cannot get its standard input from oshrun");
    return call;
}

}  // namespace quietus::oshrun
