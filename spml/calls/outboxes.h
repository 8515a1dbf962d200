// The remote calls that this PE has made and not yet sent. A packet leaves whole, for an inbox or as one message.
//
// One thread, the owner, adds to an outbox with plain stores. Any thread may send what the owner has published there,
// under the lock, without stopping it.
#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "spml/calls/call_windows.h"

namespace quietus::spml {

// A packet is made of runs: this head, and the data of `count` calls, each padded to whole words.
struct Run {
    uint32_t bytes;
    uint16_t handler;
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

class Outboxes final : public Source {
public:
    // The first thread of the process that gets here becomes the owner, until it joins a job of more PEs.
    Outboxes(Fabric& fabric, Inboxes& inboxes);
    // One for each PE, for as long as the process lasts. Null on any other thread than the owner.
    static OpenRun* open_runs() { return is_owner() ? runs_ : nullptr; }

    // Returns whether it has filled a packet.
    bool add(Run call, const void* data, int pe, bool by_handler);
    // Returns how many packets have left since init.
    uint64_t send_all();
    // It changes with each call.
    uint64_t activity();
    // Sends what is left, and ignores later calls. Returns false if another thread is in the way.
    bool try_close();

    void note_run(const Packet& packet);
    const CallWindows& windows() const { return windows_; }
    // Packets carry it. It goes up as this PE leaves a drain.
    std::atomic<uint64_t> epoch{1};

    bool poll() override;
    bool flush() override;
    bool has_work() override;

private:
    struct Destination {
        // The owner's runs. The last is open, and its head is written when it is closed or sent.
        std::unique_ptr<char[]> buffer;
        char* unsent = nullptr;
        char* open_head = nullptr;
        Run open{};
        std::string earlier_runs;  // where other threads add
        bool is_listed = false;
    };

    static bool is_owner() { return owned_runs_ == runs_; }
    bool add_locked(Destination& to, Run call, const void* data, int pe);
    bool open_run(Destination& to, Run run, int pe);
    static char* close_run(Destination& to, int pe);
    static std::string_view take_runs(Destination& to, int pe);
    void send(Destination& to, int pe);
    void send_packet(int pe, std::span<const std::string_view> parts);
    bool send_listed();

    static inline constinit OpenRun* runs_ = nullptr;
    [[gnu::tls_model("initial-exec")]] static inline constinit thread_local OpenRun* owned_runs_ = nullptr;

    Fabric& fabric_;
    Inboxes& inboxes_;
    size_t packet_size_;
    std::atomic<bool> has_listed_{false};

    SpinLock lock_;
    CallWindows windows_;
    std::unordered_map<int, Destination> destinations_;
    std::vector<int> listed_;
    uint64_t additions_ = 0;
    uint64_t packets_sent_ = 0;
    bool is_closed_ = false;
};

}  // namespace quietus::spml
