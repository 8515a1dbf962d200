#include "spml/progress/lifelines.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "common/base/packing.h"
#include "common/ending/failure.h"
#include "common/output/message.h"
#include "common/system/clock.h"
#include "common/system/interfaces.h"

namespace quietus::spml {
namespace {

constexpr char news_of_ending = 'e';
constexpr char news_of_failure = 'x';
constexpr char news_of_finalize = 'f';
constexpr int keep_alive_probes = 3;
constexpr int first_connection_ms = 3000;

constinit thread_local Lifelines* lifelines_of_this_loop = nullptr;

void set_option(int socket, int level, int name, int value) { setsockopt(socket, level, name, &value, sizeof value); }

Descriptor tcp_socket(int family) { return Descriptor(socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)); }

bool has_connected(int socket) {
    pollfd ready{socket, POLLOUT, 0};
    while (poll(&ready, 1, first_connection_ms) < 0 && errno == EINTR) continue;
    return ready.revents == POLLOUT;
}

}  // namespace

Lifelines::Lifelines(EventLoop& loop, const Machine& machine, bool several_machines, double timeout)
    : loop_(loop), machine_(machine), timeout_(timeout) {
    if (!several_machines) return;
    const std::vector<Interface> interfaces = usable_interfaces();
    if (interfaces.empty()) return;
    const IpAddress& first = interfaces[0].address;
    SocketAddress address(interfaces.size() == 1 ? first : IpAddress{first.family}, 0);
    listener_ = tcp_socket(first.family);
    if (bind(listener_.get(), address.get(), address.length) != 0 || listen(listener_.get(), SOMAXCONN) != 0 ||
        getsockname(listener_.get(), address.get(), &address.length) != 0) {
        return;
    }
    contact_ = bytes_of(address.port());
    for (const Interface& interface : interfaces) contact_ += bytes_of(interface.address);
    accepter_ = std::make_unique<Event>(loop, listener_.get(), Event::When::readable, [this] { accept_waiting(); });
    accepter_->enable();
}

void Lifelines::accept_waiting() {
    if (accepter_ == nullptr) return;
    while (Descriptor socket{accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)}) {
        watch(-1, std::move(socket));
    }
    if (errno == EMFILE || errno == ENFILE) accepter_->disable();  // the kernel answers keep-alives regardless
}

std::optional<int> Lifelines::connect(const Directory& directory, bool watch_neighbour) {
    directory_ = &directory;
    loop_.post([this] { lifelines_of_this_loop = this; });
    if (watch_neighbour && machine_.size() > 1)
        watch_process(machine_.members()[(machine_.own_index() + 1) % machine_.size()]);
    if (directory.machines() == 1) return std::nullopt;
    const int next = (directory.own_machine() + 1) % directory.machines();
    is_watched_ = machine_.attach<std::atomic<bool>>(lifelines_key, directory.machines());
    is_watched_[directory.own_machine()] = is_watched_[next] = true;
    const std::span<const int> pes = directory.pes_of_machine(next);
    for (size_t index = machine_.own_index(); index < pes.size(); index += machine_.size()) {
        Descriptor socket = start_connecting(pes[index]);
        if (!socket || !has_connected(socket.get())) return pes[index];
        watch(pes[index], std::move(socket));
        if (index != 0) continue;
        next_first_pe_ = pes[0];
        laps_received_ = 0;
    }
    suspect_trigger_ = std::make_unique<Trigger>(loop_, [this] { watch_suspects(); });
    return std::nullopt;
}

Descriptor Lifelines::start_connecting(int pe) const {
    Unpacker contact(directory_->contact(pe).lifeline);
    const auto port = contact.value<uint16_t>();
    std::vector<IpAddress> candidates;
    while (contact.ok() && !contact.rest().empty()) candidates.push_back(contact.value<IpAddress>());
    if (candidates.empty()) return {};
    const IpAddress nearest = nearest_address(candidates, usable_interfaces());
    SocketAddress address(nearest, port);

    // An idle period and three unanswered probes take two thirds of the time-out.
    const int period = static_cast<int>(std::clamp(timeout_ / 6, 1.0, 32767.0));
    Descriptor socket = tcp_socket(nearest.family);
    set_option(socket.get(), SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(socket.get(), IPPROTO_TCP, TCP_KEEPIDLE, period);
    set_option(socket.get(), IPPROTO_TCP, TCP_KEEPINTVL, period);
    set_option(socket.get(), IPPROTO_TCP, TCP_KEEPCNT, keep_alive_probes);
    set_option(socket.get(), IPPROTO_TCP, TCP_USER_TIMEOUT, (keep_alive_probes + 1) * period * 1000);  // for connecting
    const bool started = ::connect(socket.get(), address.get(), address.length) == 0 || errno == EINPROGRESS;
    return started ? std::move(socket) : Descriptor();
}

void Lifelines::watch(int pe, Descriptor socket) {
    const std::lock_guard guard(mutex_);
    Line& line = lines_.emplace_back(Line{pe, std::move(socket), nullptr});
    line.event =
        std::make_unique<Event>(loop_, line.socket.get(), Event::When::readable, [this, &line] { read_from(line); });
    line.event->enable();
}

void Lifelines::suspect(int pe) {
    const std::lock_guard guard(mutex_);
    if (suspect_trigger_ == nullptr || is_watched_[directory_->machine_of(pe)].exchange(true)) return;
    // The PEs of a machine that everybody waits for share the connections.
    const std::span<const int> pes = directory_->pes_of_machine(directory_->machine_of(pe));
    suspects_.push_back(pes[directory_->own_machine() % pes.size()]);
    suspect_trigger_->pull();
}

void Lifelines::watch_suspects() {
    std::unique_lock guard(mutex_);
    const std::vector<int> suspects = std::exchange(suspects_, {});
    guard.unlock();
    for (const int pe : suspects) {
        if (Descriptor socket = start_connecting(pe)) watch(pe, std::move(socket));
    }
}

void Lifelines::watch_process(const Member& neighbour) {
    Descriptor process(static_cast<int>(syscall(SYS_pidfd_open, neighbour.pid, 0)));
    if (!process) return;
    Line& line = process_.emplace(Line{neighbour.pe, std::move(process), nullptr});
    line.event = std::make_unique<Event>(loop_, line.socket.get(), Event::When::readable, [this, &line] {
        line.event->disable();
        // A launcher that ends the job knows the right status, so it goes first.
        verdict_->fire_after(second);
    });
    verdict_ = std::make_unique<Event>(loop_, [this] { judge_process(); });
    line.event->enable();
}

void Lifelines::judge_process() {
    if (!process_ || peers_may_leave()) return;
    pollfd ended{process_->socket.get(), POLLIN, 0};
    if (poll(&ended, 1, 0) > 0) lost(process_->pe, "its process has ended without finalizing");
}

void Lifelines::check_from_handler() {
    Lifelines* const self = lifelines_of_this_loop;
    if (self == nullptr) return;
    for (Line& line : self->lines_) {
        if (line.event->is_enabled()) self->read_from(line);
    }
    self->judge_process();
}

void Lifelines::read_from(Line& line) {
    char byte = 0;
    const ssize_t length = recv(line.socket.get(), &byte, 1, 0);
    const int error = length < 0 ? errno : ECONNRESET;
    if (error == EAGAIN || error == EINTR) return;
    const bool is_token = length > 0 && byte <= every_lap;
    if (line.pe >= 0 && line.pe == next_first_pe_) laps_received_ = is_token ? byte : every_lap;
    if (is_token) return;
    line.event->disable();
    if (length > 0 && (byte == news_of_ending || byte == news_of_failure)) {
        advance(byte == news_of_failure ? JobEvent::failure : JobEvent::news_of_ending);
        ring_event_descriptor(machine_.bell());
    }
    if (length > 0) return;
    if (line.pe < 0) return;  // the end that connected is the one that watches
    const bool closed = error == ECONNRESET || error == ECONNREFUSED;
    lost(line.pe, closed
                      ? "its process has ended without finalizing"
                      : "the link to its host is cut, or that host is down (SHMEM_PEER_TIMEOUT sets how long to wait)");
}

void Lifelines::lost(int pe, const char* cause) {
    if (!job_is_ending()) fail("lost PE %d: %s", pe, cause);
}

void Lifelines::announce_job_ending() { announce(job_has_failed() ? news_of_failure : news_of_ending); }

void Lifelines::pass_token(int lap) {
    const std::lock_guard guard(mutex_);
    if (lap <= laps_passed_) return;
    const auto token = static_cast<char>(laps_passed_ = lap);
    for (const Line& line : lines_) {
        if (line.pe < 0) send(line.socket.get(), &token, 1, MSG_NOSIGNAL | MSG_DONTWAIT);
    }
}

void Lifelines::close() {
    accept_waiting();
    announce(news_of_finalize);
    lines_.clear();
    process_.reset();
    verdict_.reset();
    accepter_.reset();
    listener_ = {};
    const std::lock_guard guard(mutex_);
    suspect_trigger_.reset();
}

void Lifelines::announce(char news) {
    const std::lock_guard guard(mutex_);
    if (std::exchange(announced_, true)) return;
    for (const Line& line : lines_) send(line.socket.get(), &news, 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}

}  // namespace quietus::spml
