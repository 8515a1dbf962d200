// The remote calls that this PE has made and not yet sent, and the windows that bound those that have not run.
//
// One thread, the owner, adds to an outbox with plain stores. Any thread may send what the owner has published there,
// under the lock, without stopping it.
#pragma once

#include <algorithm>
#include <atomic>
#include <memory>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "spml/fabric.h"
#include "spml/memory/inboxes.h"

namespace quietus::spml {

// A packet is made of runs: this head, and the data of `count` calls, each padded to whole words.
struct Run {
    uint32_t bytes;
    uint16_t handler;  // 0 says that `bytes` of the window are free again
    uint16_t count;

    size_t room() const { return round_up(std::max<size_t>(bytes, 1), sizeof(uint64_t)); }
    uint64_t kind() const { return uint64_t{handler} << 32 | bytes; }
};

// Where the owner adds the data of further calls with the same handler and size. quietus/outbox.h mirrors it.
struct alignas(32) OpenRun {
    char* cursor;
    char* limit;  // null while the next call has to come through `add`
    uint64_t kind;
};

class Outboxes {
public:
    // The first thread of the process that gets here becomes the owner.
    Outboxes(Fabric& fabric, Inboxes& inboxes);
    // One for each PE, for as long as the process lasts. Null on any other thread than the owner.
    static OpenRun* open_runs() { return owned_runs_; }

    // Returns whether a packet has left.
    bool add(uint16_t handler, const void* data, size_t bytes, int pe);
    void send_all();
    // Does nothing while another thread is at work here.
    void try_send_all();
    bool has_unsent() const { return has_unsent_.load(std::memory_order_relaxed); }
    // It changes with each call.
    uint64_t activity();
    // Of calls, not of credit.
    uint64_t packets_sent() const { return packets_sent_; }

    // Sends that would otherwise be missed. Returns false if another thread is in the way.
    bool try_close();
    // After the progress thread has stopped.
    void stop_timer() { timer_.reset(); }

    bool window_is_open(int pe) const { return unacknowledged_[pe].load(std::memory_order_relaxed) < window_; }
    void note_credit(int pe, size_t weight) { unacknowledged_[pe] -= weight; }
    // Now and then, it tells the sender.
    void note_packet_run(int from, size_t size);

private:
    struct Destination {
        std::unique_ptr<char[]> buffer;  // the owner's
        const char* unsent = nullptr;
        Run open{};
        std::string earlier_runs;
        size_t credit_owed = 0;
        bool is_listed = false;
    };

    static bool is_owner() { return owned_runs_ != nullptr; }
    bool open_run(Destination& to, Run run, int pe);
    std::string_view take_open_run(Destination& to, int pe);
    void close_run(Destination& to, int pe);
    void send(Destination& to, int pe);
    void send_calls(int pe, std::span<const std::string_view> parts);
    void send_packet(int pe, std::span<const std::string_view> parts, size_t size);
    void send_listed();
    void list(Destination& to, int pe);
    void on_timer();

    static inline constinit OpenRun* runs_ = nullptr;
    [[gnu::tls_model("initial-exec")]] static inline constinit thread_local OpenRun* owned_runs_ = nullptr;

    Fabric& fabric_;
    Inboxes& inboxes_;
    size_t packet_size_;
    size_t window_;
    std::vector<std::atomic<size_t>> unacknowledged_;
    std::atomic<bool> has_unsent_{false};
    std::atomic<uint64_t> packets_sent_{0};

    // It is taken before a worker's lock.
    SpinLock lock_;
    std::unordered_map<int, Destination> destinations_;
    std::vector<int> listed_;
    uint64_t additions_ = 0;
    bool is_closed_ = false;

    std::unique_ptr<Event> timer_;
    bool timer_is_quick_ = false;
    uint64_t additions_at_timer_ = 0;
};

}  // namespace quietus::spml
