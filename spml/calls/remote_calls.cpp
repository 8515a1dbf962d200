#include "spml/remote_calls.h"

#include <cerrno>
#include <cstring>

#include "common/ending/failure.h"
#include "common/output/message.h"
#include "common/system/clock.h"

namespace quietus::spml {
namespace {

constexpr size_t meeting_stack_size = 512 * kibibyte;

// The packet may have come over the network.
template <class Visit>
void for_each_run(Packet& packet, int handlers, const Visit& visit) {
    for (const char *next = packet.runs(), *end = next + packet.size; next != end;) {
        const auto run = load_bytes<Run>(next);
        next += sizeof run;
        if (next > end || run.count * run.room() > static_cast<size_t>(end - next) || run.handler > handlers)
            fail("refused a malformed remote call from PE %d; do all PEs run the same program?", packet.from);
        visit(run, next);
        next += run.count * run.room();
    }
}

// A handler is the program's own code, though a library call is under way.
class HandlerScope {
public:
    HandlerScope() : call_(std::exchange(this_thread.call, {})), callback_(this_thread.callback) {
        if (callback_ == nullptr) this_thread.callback = "a handler";
    }
    ~HandlerScope() { this_thread.call = call_, this_thread.callback = callback_; }
    HandlerScope(const HandlerScope&) = delete;
    HandlerScope& operator=(const HandlerScope&) = delete;

private:
    Site call_;
    const char* callback_;
};

}  // namespace

RemoteCalls::RemoteCalls(Fabric& fabric)
    : inboxes_(fabric.machine()),
      outboxes_(fabric, inboxes_),
      handler_table_(Mapping::zeroed((most_handlers + 1) * sizeof(Handler))) {
    if (!handler_table_) fail("out of memory");
    unsent_calls = this;
}

int RemoteCalls::add_handler(Function function, void* argument) {
    const int number = handlers() + 1;
    if (number > most_handlers) fail("there are already %d handlers; register each once, and keep it", most_handlers);
    reinterpret_cast<Handler*>(handler_table_.data())[number] = {function, argument};
    return handler_count_ = number;
}

void RemoteCalls::send() {
    if (outboxes_.has_unsent()) outboxes_.try_send_all();
}

void RemoteCalls::call(int handler, const void* data, size_t bytes, int pe) {
    const bool has_sent = outboxes_.add(static_cast<uint16_t>(handler), data, bytes, pe);
    // A handler cannot wait for a window: the PE that would open it may be waiting for this one's.
    if (runner_.load(std::memory_order_relaxed) == self()) return;
    if (has_sent) {
        if (wait_policy.network != nullptr) wait_policy.network->poll();
        run_arrived();
    }
    if (!outboxes_.window_is_open(pe)) await_window(pe);
}

void RemoteCalls::await_window(int pe) {
    const auto explain = [pe](Stall& stall) {
        stall.what = formatted("for PE %d to run earlier calls, in shmemx_poll or shmemx_drain", pe);
        stall.peer = pe;
        stall.needs_program = true;
    };
    for (; !outboxes_.window_is_open(pe); run_arrived())
        wait([&] { return can_run() || outboxes_.window_is_open(pe); }, explain);
}

size_t RemoteCalls::poll() {
    // A loop that calls and polls by turns keeps its batches. One that only polls may be waiting for their answers.
    const uint64_t activity = outboxes_.has_unsent() ? outboxes_.activity() : 0;
    const bool is_calling =
        activity_at_poll_.exchange(activity, std::memory_order_relaxed) != activity && activity != 0;
    if (!is_calling && !can_run()) {
        poll_once();
    } else if (wait_policy.network != nullptr) {
        wait_policy.network->poll();
    }
    return run_arrived();
}

bool RemoteCalls::try_become_runner() {
    const void* nobody = nullptr;
    return runner_.compare_exchange_strong(nobody, self(), std::memory_order_acquire);
}

size_t RemoteCalls::run_arrived() {
    if (!inboxes_.has_packets() || !try_become_runner()) return 0;
    size_t calls = 0;
    for (Packet* packet = inboxes_.take_all(); packet != nullptr; packet = inboxes_.release(*packet)) {
        const size_t ran = run_packet(*packet);
        if (ran == 0) continue;
        calls += ran;
        packets_run_++;
        outboxes_.note_packet_run(packet->from, packet->size);
    }
    runner_.store(nullptr, std::memory_order_release);
    return calls;
}

size_t RemoteCalls::run_packet(Packet& packet) noexcept {
    size_t calls = 0;
    for_each_run(packet, handlers(), [&, from = packet.from](const Run run, const char* data) {
        if (run.handler == 0) return outboxes_.note_credit(from, run.bytes);
        const Handler handler = reinterpret_cast<const Handler*>(handler_table_.data())[run.handler];
        const HandlerScope scope;
        const size_t room = run.room();
        for (const char* end = data + run.count * room; data != end; data += room)
            handler.function(data, run.bytes, from, handler.argument);
        calls += run.count;
    });
    return calls;
}

// What handlers call leaves after each pass, so that the other PEs have work meanwhile.
void RemoteCalls::run_until_idle() {
    do {
        outboxes_.send_all();
        poll_network();
    } while (run_arrived() != 0);
}

int64_t RemoteCalls::balance() {
    outboxes_.send_all();
    return static_cast<int64_t>(outboxes_.packets_sent() - packets_run_);
}

// The PEs add up the packets that they have sent and run. They go on running calls while they do, so a sum of zero is
// only a hint. It is proof if no PE ran any from its own count until the last PE's; and then none can run a call that
// another makes after it has left.
void RemoteCalls::drain(FunctionRef<int64_t(int64_t)> sum_over_pes) {
    if (meeting_ == nullptr) meeting_ = std::make_unique<Task>(meeting_stack_size);
    if (!meeting_->has_stack()) fail("no room for a stack: %s", strerror(errno));
    for (int64_t in_flight = 1; in_flight != 0;) {
        run_until_idle();
        auto meet = [&, own = balance()] { in_flight = sum_over_pes(own); };
        meeting_->start([](void* body) { (*static_cast<decltype(meet)*>(body))(); }, &meet);
        for (meeting_->resume(); !meeting_->test();) {
            wait([this] { return meeting_->can_resume() || can_run(); },
                 [this](Stall& stall) {
                     if (!meeting_->can_resume()) meeting_->explain(stall);
                 });
            if (meeting_->can_resume()) meeting_->resume();
            run_arrived();
        }
        if (in_flight != 0) continue;
        wait([this] { return try_become_runner(); }, [](Stall& stall) { stall.what = "for another thread's handler"; });
        in_flight = sum_over_pes(balance());
        runner_.store(nullptr, std::memory_order_release);
    }
}

void RemoteCalls::close() {
    unsent_calls = nullptr;
    sleep_until([this] { return outboxes_.try_close(); }, second);  // a thread may have been parked with the lock
}

void RemoteCalls::require_all_run() {
    size_t calls = 0;
    int from = 0;
    for (Packet* packet = inboxes_.take_all(); packet != nullptr; packet = inboxes_.release(*packet)) {
        if (calls == 0) from = packet->from;
        for_each_run(*packet, handlers(), [&](const Run run, const char* /*data*/) { calls += run.count; });
    }
    if (calls == 0) return;
    fail(
        "%zu remote call%s to this PE never ran, the first from PE %d; all PEs must call shmemx_drain before they "
        "finalize",
        calls, calls == 1 ? "" : "s", from);
}

}  // namespace quietus::spml
