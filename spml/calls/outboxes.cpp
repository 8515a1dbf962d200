#include "spml/calls/outboxes.h"

#include <algorithm>
#include <array>
#include <mutex>

#include "common/base/packing.h"
#include "common/ending/failure.h"
#include "common/system/clock.h"

namespace quietus::spml {
namespace {

// All of a PE's outboxes, and all its windows, share these.
constexpr size_t outbox_pool = 4 * mebibyte;
constexpr size_t window_pool = 16 * mebibyte;
constexpr size_t smallest_packet = kibibyte;
constexpr size_t largest_window = 512 * kibibyte;
// What a packet takes of a window beyond its size.
constexpr size_t packet_overhead = 256;

constexpr uint64_t oldest_call = millisecond;
constexpr uint64_t slow_timer = 20 * millisecond;

std::string_view padding_of(const Run& run) { return {"\0\0\0\0\0\0\0\0", run.room() - run.bytes}; }

}  // namespace

Outboxes::Outboxes(Fabric& fabric, Inboxes& inboxes)
    : fabric_(fabric),
      inboxes_(inboxes),
      packet_size_(std::clamp(round_down(outbox_pool / fabric.size(), kibibyte), smallest_packet, full_packet)),
      window_(std::clamp(window_pool / fabric.size(), 4 * packet_size_, largest_window)),
      unacknowledged_(fabric.size()) {
    if (runs_ == nullptr) runs_ = owned_runs_ = new OpenRun[fabric.size()]{};
}

bool Outboxes::add(uint16_t handler, const void* data, size_t bytes, int pe) {
    const std::lock_guard guard(lock_);
    if (is_closed_) return false;
    additions_++;
    Destination& to = destinations_[pe];
    const Run run{static_cast<uint32_t>(bytes), handler, 1};
    const std::array<std::string_view, 3> parts{
        bytes_of(run), {static_cast<const char*>(data), bytes}, padding_of(run)};
    if (run.room() > packet_size_ / 2) {
        send(to, pe);
        send_calls(pe, parts);
        return true;
    }
    list(to, pe);
    if (is_owner()) {
        OpenRun& box = runs_[pe];
        const bool joins = box.kind == run.kind() && address_of(box.cursor) + run.room() <= address_of(box.limit);
        const bool sent = !joins && open_run(to, run, pe);
        std::copy(parts[1].begin(), parts[1].end(), box.cursor);
        box.cursor += run.room();
        return sent;
    }
    close_run(to, pe);
    for (const std::string_view part : parts) to.earlier_runs += part;
    if (to.earlier_runs.size() < packet_size_) return false;
    send(to, pe);
    return true;
}

// Returns whether it had to send a packet first.
bool Outboxes::open_run(Destination& to, Run run, int pe) {
    OpenRun& box = runs_[pe];
    if (to.buffer == nullptr) to.buffer = std::make_unique<char[]>(packet_size_), to.unsent = box.cursor = nullptr;
    const size_t pending = to.earlier_runs.size() + sizeof(Run) + (box.cursor - to.unsent);
    const bool is_full = pending + sizeof(Run) + run.room() > packet_size_;
    is_full ? send(to, pe) : close_run(to, pe);
    to.open = run;
    to.unsent = to.buffer.get();
    box = {to.buffer.get(), to.buffer.get() + packet_size_ - to.earlier_runs.size() - sizeof(Run), run.kind()};
    return is_full;
}

// The owner may be adding one more call just now. That stays for the next time.
std::string_view Outboxes::take_open_run(Destination& to, int pe) {
    if (to.buffer == nullptr) return {};
    OpenRun& box = runs_[pe];
    __atomic_store_n(&box.limit, nullptr, __ATOMIC_RELAXED);
    const char* end = __atomic_load_n(&box.cursor, __ATOMIC_ACQUIRE);
    const std::string_view data(std::exchange(to.unsent, end), end);
    to.open.count = static_cast<uint16_t>(data.size() / to.open.room());
    return data;
}

void Outboxes::close_run(Destination& to, int pe) {
    const std::string_view data = take_open_run(to, pe);
    if (!data.empty()) to.earlier_runs.append(bytes_of(to.open)).append(data);
}

void Outboxes::send(Destination& to, int pe) {
    const std::string_view data = take_open_run(to, pe);
    const std::array<std::string_view, 3> parts{to.earlier_runs, bytes_of(to.open), data};
    if (!data.empty() || !to.earlier_runs.empty()) send_calls(pe, std::span(parts).first(data.empty() ? 1 : 3));
    to.earlier_runs.clear();
}

void Outboxes::send_calls(int pe, std::span<const std::string_view> parts) {
    size_t size = 0;
    for (const std::string_view part : parts) size += part.size();
    unacknowledged_[pe] += size + packet_overhead;
    packets_sent_++;
    send_packet(pe, parts, size);
}

void Outboxes::send_packet(int pe, std::span<const std::string_view> parts, size_t size) {
    if (!fabric_.is_on_own_host(pe)) return fabric_.messages().send_packet(pe, parts, size);
    const int member = fabric_.directory().index_on_machine(pe);
    Packet& packet = inboxes_.allocate(member, fabric_.own_pe(), size);
    char* next = packet.runs();
    for (const std::string_view part : parts) next = std::copy(part.begin(), part.end(), next);
    inboxes_.deliver(member, packet);
}

void Outboxes::note_packet_run(int from, size_t size) {
    const std::lock_guard guard(lock_);
    size_t& owed = destinations_[from].credit_owed;
    owed += size + packet_overhead;
    if (owed < window_ / 4 || is_closed_) return;
    const Run credit{static_cast<uint32_t>(std::exchange(owed, 0)), 0, 0};
    const std::array parts{bytes_of(credit)};
    send_packet(from, parts, sizeof credit);
}

void Outboxes::send_all() {
    const std::lock_guard guard(lock_);
    send_listed();
}

void Outboxes::try_send_all() {
    if (const std::unique_lock guard(lock_, std::try_to_lock); guard) send_listed();
}

// Only the owner can be sure that it is not about to publish a call, so only it takes its outboxes off the list.
void Outboxes::send_listed() {
    std::erase_if(listed_, [this](int pe) {
        Destination& to = destinations_[pe];
        send(to, pe);
        to.is_listed = !is_owner() && to.buffer != nullptr;
        return !to.is_listed;
    });
    has_unsent_.store(false, std::memory_order_relaxed);
}

uint64_t Outboxes::activity() {
    const std::lock_guard guard(lock_);
    uint64_t sum = additions_;
    for (const int pe : listed_) sum += address_of(__atomic_load_n(&runs_[pe].cursor, __ATOMIC_RELAXED));
    return sum;
}

bool Outboxes::try_close() {
    const std::unique_lock guard(lock_, std::try_to_lock);
    if (!guard) return false;
    send_listed();
    listed_.clear();
    is_closed_ = true;
    return true;
}

void Outboxes::list(Destination& to, int pe) {
    if (!std::exchange(to.is_listed, true)) listed_.push_back(pe);
    has_unsent_.store(true, std::memory_order_relaxed);
    if (std::exchange(timer_is_quick_, true)) return;
    fabric_.loop().post([this] {
        if (timer_ == nullptr) timer_ = std::make_unique<Event>(fabric_.loop(), [this] { on_timer(); });
        timer_->fire_after(oldest_call);
    });
}

void Outboxes::on_timer() {
    std::unique_lock guard(lock_, std::try_to_lock);
    if (!guard) return timer_->fire_after(oldest_call);
    if (is_closed_) return;
    timer_is_quick_ = std::exchange(additions_at_timer_, additions_) != additions_;
    if (timer_is_quick_ || !listed_.empty()) timer_->fire_after(timer_is_quick_ ? oldest_call : slow_timer);
    const uint64_t sent_before = packets_sent_;
    send_listed();
    if (packets_sent_ != sent_before && wait_policy.network != nullptr) wait_policy.network->send_open_batches();
}

}  // namespace quietus::spml
