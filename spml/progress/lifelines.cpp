#include "spml/progress/lifelines.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "common/base/packing.h"
#include "common/ending/failure.h"
#include "common/launch/control_channel.h"
#include "common/output/message.h"
#include "common/system/clock.h"
#include "common/system/tcp.h"
#include "spml/bootstrap/admission.h"

namespace quietus::spml {
namespace {

constexpr char news_of_ending = 'e';
constexpr char news_of_failure = 'x';
constexpr char news_of_finalize = 'f';
constexpr long pidfd_open_call = 434;  // on every processor; headers before Linux 5.3 lack it

constinit thread_local Lifelines* lifelines_of_this_loop = nullptr;

// What a PE tells the others through the directory.
struct LifelineContact {
    explicit LifelineContact(std::string_view packed) {
        Unpacker in(packed);
        port = in.value<uint16_t>();
        while (in.ok() && !in.rest().empty()) listens_on.push_back(in.value<IpAddress>());
    }

    uint16_t port;
    std::vector<IpAddress> listens_on;
};

// A message is one byte, in the place of the last of the job's number. The port of a PE that has died may have passed
// to another job.
constexpr uint64_t byte_of_message = 0xff;

}  // namespace

Lifelines::Lifelines(EventLoop& loop, const Machine& machine, bool several_machines, double timeout)
    : loop_(loop), machine_(machine), timeout_(timeout) {
    if (!several_machines) return;
    interfaces_ = usable_interfaces();
    listener_ = bind_to_free_port(interfaces_);
    if (!listener_) return;
    guard_listener(listener_.get());
    if (listen(listener_.get(), SOMAXCONN) != 0) return;
    contact_ = bytes_of(port_of(listener_.get()));
    for (const Interface& interface : interfaces_) contact_ += bytes_of(interface.address);
    accepter_ = std::make_unique<Event>(loop, listener_.get(), Event::When::readable, [this] { accept_waiting(); });
    accepter_->enable();
}

void Lifelines::accept_waiting() {
    if (accepter_ == nullptr) return;
    while (Descriptor socket{accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)}) {
        if (is_admitted(listener_.get(), socket.get())) watch(-1, std::move(socket));
    }
    if (errno == EMFILE || errno == ENFILE) accepter_->disable();  // the kernel answers keep-alives regardless
}

std::optional<int> Lifelines::connect(const Directory& directory) {
    directory_ = &directory;
    loop_.post([this] { lifelines_of_this_loop = this; });
    if (machine_.size() > 1) watch_process(machine_.members()[(machine_.own_index() + 1) % machine_.size()]);
    if (directory.machines() == 1) return std::nullopt;
    const int next = (directory.own_machine() + 1) % directory.machines();
    is_watched_ = machine_.attach<std::atomic<bool>>(lifelines_key, directory.machines());
    is_watched_[directory.own_machine()] = is_watched_[next] = true;
    // A device that executes transfers reports a cut link by itself.
    if (machine_.own_index() == 0 && directory.job_has(lacks_device_transfers)) watch_further_networks();
    const std::span<const int> pes = directory.pes_of_machine(next);
    for (size_t index = machine_.own_index(); index < pes.size(); index += machine_.size()) {
        Descriptor socket = start_connecting(pes[index], nearest_address_of(pes[index]));
        if (!socket || !has_connected(socket.get())) return pes[index];
        watch(pes[index], std::move(socket));
        if (index != 0) continue;
        next_first_pe_ = pes[0];
        laps_received_ = 0;
    }
    suspect_trigger_ = std::make_unique<Trigger>(loop_, [this] { watch_suspects(); });
    return std::nullopt;
}

// Tries every other address of the next machine, and on a network that this lacks, the first machine that is on it.
void Lifelines::watch_further_networks() {
    std::vector<Interface> unwatched = interfaces_;
    const std::vector<IpAddress> own = own_addresses();
    for (int distance = 1; distance < directory_->machines() && !unwatched.empty(); distance++) {
        const int pe = directory_->pes_of_machine((directory_->own_machine() + distance) % directory_->machines())[0];
        for (const IpAddress& host : LifelineContact(directory_->contact(pe).lifeline).listens_on) {
            if (std::find(own.begin(), own.end(), host) != own.end()) continue;
            const auto leads_there = [&](const Interface& interface) { return interface.shares_network_with(host); };
            const bool is_new_network = std::erase_if(unwatched, leads_there) != 0;
            if (distance == 1 ? host != nearest_address_of(pe) : is_new_network) try_line(pe, host);
        }
    }
}

void Lifelines::try_line(int pe, const IpAddress& host) {
    Descriptor socket = start_connecting(pe, host);
    if (!socket) return;
    Line& line = watch(pe, std::move(socket));
    line.event->disable();
    line.trial = std::make_unique<Event>(loop_, line.socket.get(), Event::When::writable, [&line] {
        line.trial->disable();
        if (has_connected(line.socket.get())) line.event->enable();
    });
    line.trial->enable();
}

IpAddress Lifelines::nearest_address_of(int pe) const {
    const LifelineContact contact(directory_->contact(pe).lifeline);
    return contact.listens_on.empty() ? IpAddress() : nearest_address(contact.listens_on, interfaces_);
}

Descriptor Lifelines::start_connecting(int pe, const IpAddress& host) const {
    return start_connection(host, LifelineContact(directory_->contact(pe).lifeline).port, timeout_);
}

Lifelines::Line& Lifelines::watch(int pe, Descriptor socket) {
    const std::lock_guard guard(mutex_);
    Line& line = lines_.emplace_back(Line{pe, std::move(socket), nullptr});
    line.event =
        std::make_unique<Event>(loop_, line.socket.get(), Event::When::readable, [this, &line] { read_from(line); });
    line.event->enable();
    return line;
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
        if (Descriptor socket = start_connecting(pe, nearest_address_of(pe))) watch(pe, std::move(socket));
    }
}

void Lifelines::watch_process(const Member& neighbour) {
    Descriptor process(static_cast<int>(syscall(pidfd_open_call, neighbour.pid, 0)));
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
    if (poll(&ended, 1, 0) > 0) lost(process_->pe, cause_of_loss(ECONNRESET));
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
    uint64_t message = 0;
    ssize_t length = recv(line.socket.get(), &message, sizeof message, 0);
    const int error = length < 0 ? errno : ECONNRESET;
    if (error == EAGAIN || error == EINTR) return;
    if (length != sizeof message || (message ^ directory_->job()) > byte_of_message) length = 0;
    const auto byte = static_cast<char>(message & byte_of_message);
    const bool is_token = length > 0 && byte <= every_lap;
    if (line.pe >= 0 && line.pe == next_first_pe_)
        laps_received_ = std::max<int>(laps_received_, is_token ? byte : every_lap);
    if (is_token) return;
    line.event->disable();
    if (length > 0 && (byte == news_of_ending || byte == news_of_failure)) {
        advance(byte == news_of_failure ? JobEvent::failure : JobEvent::news_of_ending);
        ring_event_descriptor(machine_.bell());
    }
    if (length > 0) return;
    if (line.pe < 0) return;  // the end that connected is the one that watches
    lost(line.pe, cause_of_loss(error));
}

void Lifelines::lost(int pe, const char* cause) {
    // After SIGTERM, a PE without a handler dies at once, and the others must still get their time to save.
    if (job_is_ending() || job_begins_saving()) return;
    if (!job_is_ending()) fail("lost PE %d: %s", pe, cause);
}

void Lifelines::announce_job_ending() { announce(job_has_failed() ? news_of_failure : news_of_ending); }

void Lifelines::send_byte(const Line& line, char byte) const {
    const uint64_t message = (directory_->job() & ~byte_of_message) | static_cast<uint8_t>(byte);
    send(line.socket.get(), &message, sizeof message, MSG_NOSIGNAL | MSG_DONTWAIT);
}

void Lifelines::pass_token(int lap) {
    const std::lock_guard guard(mutex_);
    if (lap <= laps_passed_) return;
    const auto token = static_cast<char>(laps_passed_ = lap);
    for (const Line& line : lines_) {
        if (line.pe < 0) send_byte(line, token);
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
    for (const Line& line : lines_) send_byte(line, news);
}

}  // namespace quietus::spml
