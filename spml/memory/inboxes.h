// The remote calls that wait for each PE of this machine. They lie in the shared table, so the sender, the PE's own
// progress thread and a relay all deliver them in the same way, and none of them ever waits for room.
#pragma once

#include <atomic>
#include <span>
#include <string_view>

#include "common/system/cpu.h"
#include "common/threads/spin_lock.h"
#include "spml/memory/machine.h"
#include "spml/memory/window.h"

namespace quietus::spml {

// Calls from one PE to another. `size` bytes of runs follow it.
struct Packet {
    size_t next;  // an offset in the arena, or 0
    uint32_t size;
    int from;
    uint64_t epoch;  // how many drains its sender had left, plus one

    char* runs() { return reinterpret_cast<char*>(this + 1); }
};

// A packet that holds this much fills its block.
inline constexpr size_t full_packet = 64 * kibibyte - sizeof(Packet);
inline constexpr size_t largest_call = 16 * mebibyte;

// PEs are named by their index on the machine.
class Inboxes {
public:
    Inboxes(const Machine& machine, int job_size);

    // Makes a packet of the parts.
    void deliver(int member, int from, uint64_t epoch, std::span<const std::string_view> parts);
    // For the calls from a member to any PE of the job. Credit is added here by whoever has it, and so never queues
    // behind a handler.
    Window& window(int member, int pe) const { return windows_[member * job_size_ + pe]; }

    // These are for the PE's own inbox.
    bool has_packets() const { return own_.newest.load(std::memory_order_relaxed) != 0; }
    // The oldest of all that have arrived, which leads to the others.
    Packet* take_all() { return has_packets() ? take_arrived() : nullptr; }
    // Returns the next.
    Packet* release(Packet& packet);

private:
    struct alignas(line_pair) Inbox {
        std::atomic<size_t> newest;
        // Full blocks are used again, as the arena has one lock for the whole machine.
        SpinLock spares_lock;
        unsigned spare_count;
        size_t spares;
    };

    Packet& allocate(int member, size_t size);
    Packet* take_arrived();
    Packet* packet_at(size_t offset) const {
        return offset != 0 ? reinterpret_cast<Packet*>(arena_.at(offset)) : nullptr;
    }
    size_t offset_of(const Packet& packet) const { return arena_.offset_of(reinterpret_cast<const char*>(&packet)); }

    const Machine& machine_;
    Arena& arena_;
    Inbox* inboxes_;
    Inbox& own_;
    size_t job_size_;
    Window* windows_;
};

}  // namespace quietus::spml
