#include "spml/calls/outboxes.h"

#include <array>
#include <mutex>

#include "common/base/packing.h"
#include "spml/progress/stress.h"

namespace quietus::spml {
namespace {

// All of a PE's outboxes, and all its windows, share these.
constexpr size_t outbox_pool = 4 * mebibyte;
constexpr size_t window_pool = 16 * mebibyte;
constexpr size_t smallest_packet = kibibyte;
constexpr size_t largest_window = 512 * kibibyte;

size_t packet_size_for(int pes) {
    return round_down(shrunk_if_stressed(std::clamp(outbox_pool / pes, smallest_packet, full_packet)), sizeof(Run));
}

std::string_view padding_of(const Run& run) { return {"\0\0\0\0\0\0\0\0", run.room() - run.bytes}; }

}  // namespace

Outboxes::Outboxes(Fabric& fabric, Inboxes& inboxes)
    : fabric_(fabric),
      inboxes_(inboxes),
      packet_size_(packet_size_for(fabric.size())),
      windows_(fabric, inboxes,
               std::clamp(window_pool / fabric.size(), 4 * packet_size_, shrunk_if_stressed(largest_window))) {
    // A table that has become too small is kept, since inlined calls may still look into it.
    static auto& tables = *new std::vector<std::vector<OpenRun>>;
    if (tables.empty() || std::ssize(tables.back()) < fabric.size())
        runs_ = owned_runs_ = tables.emplace_back(fabric.size()).data();
    engine.add(*this);
}

bool Outboxes::add(Run call, const void* data, int pe, bool by_handler) {
    const std::lock_guard guard(lock_);
    if (is_closed_) return false;
    additions_++;
    Destination& to = destinations_[pe];
    const bool has_sent = add_locked(to, call, data, pe);
    const bool is_first = listed_.empty();
    if (!std::exchange(to.is_listed, true)) listed_.push_back(pe);
    has_listed_.store(true, std::memory_order_relaxed);
    if (by_handler) deadline.note_program_inside();
    if (!deadline.covers_new_work()) {
        const uint64_t time = now();
        if (is_first && !by_handler && this_thread.task == nullptr && deadline.is_urgent(time)) {
            send_listed();
            deadline.note_help(time, now(), true);
        } else {
            engine.set(deadline, time);
        }
    }
    if (by_handler) windows_.note_call_by_handler(pe);
    return has_sent;
}

bool Outboxes::add_locked(Destination& to, Run call, const void* data, int pe) {
    const std::array<std::string_view, 3> parts{
        bytes_of(call), {static_cast<const char*>(data), call.bytes}, padding_of(call)};
    if (call.room() > packet_size_ / 2) {
        send(to, pe);
        send_packet(pe, parts);
        return true;
    }
    if (is_owner()) {
        OpenRun& box = runs_[pe];
        const bool joins = box.kind == call.kind() && address_of(box.cursor) + call.room() <= address_of(box.limit);
        const bool has_sent = !joins && open_run(to, call, pe);
        std::copy(parts[1].begin(), parts[1].end(), box.cursor);
        box.cursor += call.room();
        return has_sent;
    }
    to.earlier_runs += take_runs(to, pe);
    for (const std::string_view part : parts) to.earlier_runs += part;
    if (to.earlier_runs.size() < packet_size_) return false;
    send(to, pe);
    return true;
}

// Returns whether it had to send a packet first.
bool Outboxes::open_run(Destination& to, Run run, int pe) {
    char* head = close_run(to, pe);
    if (to.buffer == nullptr) head = to.unsent = (to.buffer = std::make_unique<char[]>(packet_size_)).get();
    char* const end = to.buffer.get() + packet_size_;
    const bool is_full = head != to.unsent && sizeof(Run) + run.room() > static_cast<size_t>(end - head);
    if (is_full) send(to, pe);
    if (is_full || head == to.unsent) head = to.unsent = to.buffer.get();
    to.open = run;
    to.open_head = head;
    runs_[pe] = {head + sizeof(Run), end, run.kind()};
    return is_full;
}

// Writes the head of the open run, and returns where that run ends. The owner may be adding one more call just now,
// which is left for the next time.
char* Outboxes::close_run(Destination& to, int pe) {
    if (to.buffer == nullptr) return nullptr;
    OpenRun& box = runs_[pe];
    __atomic_store_n(&box.limit, nullptr, __ATOMIC_RELAXED);
    char* end = __atomic_load_n(&box.cursor, __ATOMIC_ACQUIRE);
    to.open.count = static_cast<uint16_t>((end - to.open_head - sizeof(Run)) / to.open.room());
    if (to.open.count == 0) return to.open_head;
    store_bytes(to.open_head, to.open);
    return end;
}

// The caller copies them before it lets go of the lock, so their last word can be the head of what follows.
std::string_view Outboxes::take_runs(Destination& to, int pe) {
    char* end = close_run(to, pe);
    const std::string_view runs(to.unsent, end);
    if (end != to.open_head) to.open_head = end - sizeof(Run);
    to.unsent = to.open_head;
    return runs;
}

void Outboxes::send(Destination& to, int pe) {
    const std::array<std::string_view, 2> parts{to.earlier_runs, take_runs(to, pe)};
    if (!parts[0].empty() || !parts[1].empty()) send_packet(pe, parts);
    to.earlier_runs.clear();
}

void Outboxes::send_packet(int pe, std::span<const std::string_view> parts) {
    size_t size = 0;
    for (const std::string_view part : parts) size += part.size();
    windows_.note_sent(pe, size);
    packets_sent_++;
    delay_if_stressed();
    if (!fabric_.is_on_own_host(pe)) return fabric_.messages().send_packet(pe, epoch, parts);
    inboxes_.deliver(fabric_.directory().index_on_machine(pe), fabric_.own_pe(), epoch, parts);
}

// Only the owner can be sure that it is not about to publish a call, so only it takes its outboxes off the list.
bool Outboxes::send_listed() {
    const uint64_t before = packets_sent_;
    std::erase_if(listed_, [this](int pe) {
        Destination& to = destinations_[pe];
        send(to, pe);
        to.is_listed = !is_owner() && to.buffer != nullptr;
        return !to.is_listed;
    });
    has_listed_.store(!listed_.empty(), std::memory_order_relaxed);
    if (listed_.empty() && !windows_.keeps_credit()) deadline.cancel();
    return packets_sent_ != before;
}

uint64_t Outboxes::send_all() {
    const std::lock_guard guard(lock_);
    send_listed();
    return packets_sent_;
}

bool Outboxes::flush() {
    if (!has_listed_.load(std::memory_order_relaxed)) return false;
    const std::unique_lock guard(lock_, std::try_to_lock);
    return guard && send_listed();
}

bool Outboxes::poll() {
    if (!windows_.keeps_credit()) return false;
    const std::unique_lock guard(lock_, std::try_to_lock);
    return guard && !is_closed_ && windows_.return_credit();
}

bool Outboxes::has_work() {
    const std::unique_lock guard(lock_, std::try_to_lock);
    return !guard || !listed_.empty() || windows_.keeps_credit();
}

void Outboxes::note_run(const Packet& packet) {
    const std::lock_guard guard(lock_);
    if (is_closed_) return;
    deadline.note_program_inside();
    windows_.note_run(packet.from, packet.size);
    if (windows_.keeps_credit() && !deadline.is_set()) engine.set(deadline, now());
}

uint64_t Outboxes::activity() {
    if (!has_listed_.load(std::memory_order_relaxed)) return 0;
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

}  // namespace quietus::spml
