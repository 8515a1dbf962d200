// Calls of a handler on another PE. They wait in that PE's inbox until its program asks for them to be run.
#pragma once

#include <exception>

#include "spml/calls/outboxes.h"

namespace quietus::spml {

class Iterations;

// Of packets, since init.
struct CallCounts {
    uint64_t sent = 0;
    uint64_t run = 0;
};

// For a catch around the program's function that `this_thread.callback` names.
[[noreturn, gnu::cold]] void fail_on_exception();

class RemoteCalls {
public:
    struct Handler {
        void (*function)(const void* data, size_t bytes_or_count, int from, void* argument);
        void* argument;
        size_t item_bytes;                            // zero for one that takes a call at a time
        int exceptions = std::uncaught_exceptions();  // that were on their way when it was registered
        bool is_muted = false;
    };
    static constexpr int most_handlers = UINT16_MAX;

    explicit RemoteCalls(Fabric& fabric);

    // Handlers are numbered from 1.
    int add_handler(const Handler& handler);
    // Calls that arrive from now on are dropped. It waits for a handler that another thread is running.
    void mute_handler(int handler);
    // After a drain. Every PE removes the same handlers in the same order, and so reuses the same numbers.
    void remove_handler(int handler);
    // Null if the number is not in use.
    const Handler* find(int handler) const {
        return handler >= 1 && handler <= handlers() && table()[handler].function != nullptr ? &table()[handler]
                                                                                             : nullptr;
    }
    int handlers() const { return handler_count_.load(std::memory_order_acquire); }
    size_t item_bytes(int handler) const { return table()[handler].item_bytes; }

    // The arguments have been checked. Outside a handler, it runs what has arrived and waits for the window. It never
    // switches to another iteration. `holds_locks` says whether the PE holds or awaits any lock.
    void call(int handler, const void* data, size_t bytes, int pe, FunctionRef<bool()> holds_locks);
    // Returns how many calls it ran.
    size_t poll();
    // Every PE calls it. The function starts a collective that adds up the PEs' counts.
    using StartSum = FunctionRef<Background::Operation&(const CallCounts& own, CallCounts& total)>;
    void drain(StartSum start_sum);

    // The steps of teardown: before the workers are flushed, and once all PEs have met.
    void close();
    void require_all_run();

private:
    struct ThreadEnd;

    Handler* table() const { return reinterpret_cast<Handler*>(handler_table_.data()); }
    bool can_run() const;
    size_t run_arrived();
    size_t run_packet(Packet& packet) noexcept;
    void finish_packet();
    void run_until(FunctionRef<bool()> done, FunctionRef<void(Stall&)> explain);
    void serve_and_await_window(int pe, Iterations* loop);
    void slow_down(int pe, bool may_run_handlers);

    Fabric& fabric_;
    Inboxes inboxes_;
    Outboxes outboxes_;
    Mapping handler_table_;  // only the pages that are used exist
    std::atomic<int> handler_count_{0};
    std::vector<int> free_numbers_;
    std::atomic<uint64_t> activity_at_poll_{0};

    // One thread at a time runs handlers, and has the packets that have been taken from the inbox.
    std::atomic<bool> is_running_{false};
    Packet* taken_ = nullptr;
    std::atomic<uint64_t> epoch_of_taken_{0};  // zero if there are none
    std::atomic<uint64_t> packets_run_{0};
    bool handler_has_exited_ = false;

    // A handler may leave a drain by calling exit, and an exit handler may then enter it again.
    Background::Operation* sum_ = nullptr;
    CallCounts own_counts_;
    CallCounts total_;
    uint64_t run_at_last_sum_ = 0;
};

}  // namespace quietus::spml
