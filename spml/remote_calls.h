// Calls of a handler on another PE. They wait in that PE's inbox until its program asks for them to be run.
#pragma once

#include "spml/calls/outboxes.h"
#include "spml/task.h"

namespace quietus::spml {

class RemoteCalls final : private UnsentCalls {
public:
    using Function = void (*)(const void* data, size_t bytes, int from, void* argument);
    static constexpr int most_handlers = UINT16_MAX;

    explicit RemoteCalls(Fabric& fabric);

    // Handlers are numbered from 1.
    int add_handler(Function function, void* argument);
    int handlers() const { return handler_count_.load(std::memory_order_acquire); }

    // The arguments have been checked. Outside a handler, it runs what has arrived and waits for the window.
    void call(int handler, const void* data, size_t bytes, int pe);
    // Returns how many calls it ran.
    size_t poll();
    // Every PE calls it. `sum_over_pes` is a blocking collective.
    void drain(FunctionRef<int64_t(int64_t)> sum_over_pes);

    // The steps of teardown: before the workers are flushed, once all PEs have met, and after the progress thread.
    void close();
    void require_all_run();
    void stop_timer() { outboxes_.stop_timer(); }

private:
    struct Handler {
        Function function;
        void* argument;
    };

    void send() override;
    static const void* self() {
        return this_thread.task != nullptr ? static_cast<void*>(this_thread.task) : &this_thread;
    }
    bool try_become_runner();
    bool can_run() const { return inboxes_.has_packets() && runner_.load(std::memory_order_relaxed) == nullptr; }
    size_t run_arrived();
    size_t run_packet(Packet& packet) noexcept;
    void await_window(int pe);
    void run_until_idle();
    int64_t balance();

    Inboxes inboxes_;
    Outboxes outboxes_;
    Mapping handler_table_;  // only the pages that are used exist
    std::atomic<int> handler_count_{0};
    // The thread or the iteration that is running handlers.
    std::atomic<const void*> runner_{nullptr};
    std::atomic<uint64_t> packets_run_{0};
    std::atomic<uint64_t> activity_at_poll_{0};
    std::unique_ptr<Task> meeting_;
};

}  // namespace quietus::spml
