#include "spml/memory/inboxes.h"

#include <mutex>
#include <utility>

#include "common/ending/failure.h"

namespace quietus::spml {
namespace {

constexpr unsigned most_spare_blocks = 32;

bool takes_full_block(size_t size) { return size > full_packet / 2 && size <= full_packet; }

}  // namespace

Inboxes::Inboxes(const Machine& machine, int job_size)
    : machine_(machine),
      arena_(machine.arena()),
      inboxes_(machine.attach<Inbox>(inboxes_key, machine.size())),
      own_(inboxes_[machine.own_index()]),
      job_size_(job_size),
      windows_(machine.attach<Window>(call_windows_key, machine.size() * job_size_)) {}

Packet& Inboxes::allocate(int member, size_t size) {
    Inbox& inbox = inboxes_[member];
    Packet* packet = nullptr;
    if (takes_full_block(size)) {
        const std::lock_guard guard(inbox.spares_lock);
        arena_.note_taking_over();
        if (packet = packet_at(inbox.spares); packet != nullptr) inbox.spares = packet->next, inbox.spare_count--;
    }
    if (packet == nullptr) {
        packet =
            reinterpret_cast<Packet*>(arena_.allocate(sizeof(Packet) + (takes_full_block(size) ? full_packet : size)));
    }
    if (packet == nullptr) {
        fail("no room for the remote calls that PE %d has yet to run; let it call shmemx_poll, or raise `ulimit -v`",
             machine_.members()[member].pe);
    }
    return *packet;
}

void Inboxes::deliver(int member, int from, uint64_t epoch, std::span<const std::string_view> parts) {
    size_t size = 0;
    for (const std::string_view part : parts) size += part.size();
    Packet& packet = allocate(member, size) = {0, static_cast<uint32_t>(size), from, epoch};
    char* next = packet.runs();
    for (const std::string_view part : parts) next = std::copy(part.begin(), part.end(), next);
    std::atomic<size_t>& newest = inboxes_[member].newest;
    size_t before = newest.load(std::memory_order_relaxed);
    do {
        packet.next = before;
        arena_.note_handing_over();
    } while (!newest.compare_exchange_weak(before, offset_of(packet), std::memory_order_release));
}

Packet* Inboxes::take_arrived() {
    size_t oldest = 0;
    size_t offset = own_.newest.exchange(0, std::memory_order_acquire);
    arena_.note_taking_over();
    while (offset != 0) {
        const size_t earlier = std::exchange(packet_at(offset)->next, oldest);
        oldest = std::exchange(offset, earlier);
    }
    return packet_at(oldest);
}

Packet* Inboxes::release(Packet& packet) {
    Packet* next = packet_at(packet.next);
    if (takes_full_block(packet.size)) {
        const std::lock_guard guard(own_.spares_lock);
        if (own_.spare_count < most_spare_blocks) {
            packet.next = std::exchange(own_.spares, offset_of(packet));
            own_.spare_count++;
            return next;
        }
    }
    arena_.release(reinterpret_cast<char*>(&packet));
    return next;
}

}  // namespace quietus::spml
