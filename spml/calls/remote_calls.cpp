#include "spml/remote_calls.h"

#include "common/ending/failure.h"
#include "common/output/message.h"
#include "spml/iterations.h"

namespace quietus::spml {
namespace {

constexpr const char* a_handler = "a handler";
// How many windows the iterations of a loop may overdraw at full speed.
constexpr size_t most_overdrafts = 16;

[[gnu::tls_model("initial-exec")]] constinit thread_local RemoteCalls* calls_being_run = nullptr;

// The packet may have come over the network.
template <class Visit>
void for_each_run(Packet& packet, const RemoteCalls& calls, const Visit& visit) {
    for (char *next = packet.runs(), *end = next + packet.size; next != end;) {
        const auto run = load_bytes<Run>(next);
        next += sizeof run;
        if (next > end || run.count * run.room() > static_cast<size_t>(end - next) || run.count == 0 ||
            run.handler == 0 || run.handler > calls.handlers() ||
            (calls.item_bytes(run.handler) != 0 && calls.item_bytes(run.handler) != run.bytes)) {
            fail("refused a malformed remote call from PE %d; do all PEs run the same program?", packet.from);
        }
        visit(run, next);
        next += run.count * run.room();
    }
}

// An item that fits a word is moved with its padding, which the next item overwrites.
void remove_padding(const Run run, char* data) {
    const size_t room = run.room();
    if (room == run.bytes) return;
    for (size_t index = 1; index < run.count && room == sizeof(uint64_t); index++)
        store_bytes(data + index * run.bytes, load_bytes<uint64_t>(data + index * room));
    for (size_t index = 1; index < run.count && room != sizeof(uint64_t); index++)
        std::memmove(data + index * run.bytes, data + index * room, run.bytes);
}

constexpr auto explain_other_thread = [](Stall& stall) {
    stall.what = "for another thread's handler";
    stall.needs_program = true;
};

}  // namespace

void fail_on_exception() {
    std::string cause = "an exception";
    try {
        throw;
    } catch (const std::exception& error) {
        cause = formatted("the exception \"%s\"", error.what());
    } catch (...) {  // NOLINT(bugprone-empty-catch): it has no text
    }
    fail("%s has left %s, which has no caller to pass it to; catch it there", cause.c_str(), this_thread.callback);
}

// exit destroys its thread's thread_local objects before it runs any exit handler. If a remote call's handler has
// called exit, this ends that handler, so that exit handlers may call collectives.
struct RemoteCalls::ThreadEnd {
    ThreadEnd() = default;
    ThreadEnd(const ThreadEnd&) = delete;
    ThreadEnd& operator=(const ThreadEnd&) = delete;
    ~ThreadEnd() {
        RemoteCalls* calls = std::exchange(calls_being_run, nullptr);
        if (calls == nullptr) return;
        this_thread.callback = nullptr;
        calls->handler_has_exited_ = true;
        if (phase() == Phase::running) calls->finish_packet();
        calls->is_running_ = false;
    }
};

RemoteCalls::RemoteCalls(Fabric& fabric)
    : fabric_(fabric),
      inboxes_(fabric.machine(), fabric.size()),
      outboxes_(fabric, inboxes_),
      handler_table_(Mapping::zeroed((most_handlers + 1) * sizeof(Handler))) {
    if (!handler_table_) fail("out of memory");
}

int RemoteCalls::add_handler(const Handler& handler) {
    const int number = free_numbers_.empty() ? handlers() + 1 : free_numbers_.back();
    if (!free_numbers_.empty()) free_numbers_.pop_back();
    if (number > most_handlers) fail("there are already %d handlers; register each once, and keep it", most_handlers);
    table()[number] = handler;
    handler_count_ = std::max(number, handlers());
    return number;
}

void RemoteCalls::mute_handler(int handler) {
    while (is_running_.exchange(true, std::memory_order_acquire))
        wait(
            Switch::never, [this] { return !is_running_; }, explain_other_thread);
    table()[handler].is_muted = true;
    is_running_.store(false, std::memory_order_release);
}

void RemoteCalls::remove_handler(int handler) {
    table()[handler].function = nullptr;
    free_numbers_.push_back(handler);
}

void RemoteCalls::call(int handler, const void* data, size_t bytes, int pe, FunctionRef<bool()> holds_locks) {
    const bool by_handler = this_thread.callback == a_handler;
    const Run call{static_cast<uint32_t>(bytes), static_cast<uint16_t>(handler), 1};
    const bool has_sent = outboxes_.add(call, data, pe, by_handler);
    const bool is_open = outboxes_.windows().is_open(pe);
    if (by_handler || (!has_sent && is_open)) return;
    // A handler, here or on that PE, may wait for what a suspended iteration has yet to do, such as releasing a lock.
    // So in a loop, the handlers and the wait become an iteration of their own.
    Iterations* loop = this_thread.task != nullptr ? Iterations::running() : nullptr;
    const bool is_left_to_loop = loop != nullptr && (is_open || loop->has_others_under_way());
    if (is_left_to_loop) {
        loop->defer([this, pe] {
            this_thread.call = {"shmemx_call"};
            serve_and_await_window(pe, Iterations::running());
            this_thread.call = {};
        });
        if (!has_sent || outboxes_.windows().overdrafts(pe) < most_overdrafts) return;
    }
    Task* const task = std::exchange(this_thread.task, nullptr);  // the handlers must not switch either
    is_left_to_loop ? slow_down(pe, !holds_locks()) : serve_and_await_window(pe, nullptr);
    this_thread.task = task;
}

// The window may never open while this iteration keeps the others from running. So the wait has a limit, which grows
// with the overdraft.
void RemoteCalls::slow_down(int pe, bool may_run_handlers) {
    const auto excess = [&] {
        return std::max(outboxes_.windows().overdrafts(pe) + 1, most_overdrafts) - most_overdrafts;
    };
    if (may_run_handlers) run_arrived();
    wait_at_most(excess() * 100 * microsecond, [&] { return excess() == 0 || (may_run_handlers && can_run()); });
}

void RemoteCalls::serve_and_await_window(int pe, Iterations* loop) {
    engine.poll();
    run_arrived();
    const auto explain = [pe](Stall& stall) {
        stall.what = formatted(
            "for PE %d to run earlier calls, or another PE those that its handlers have made, in shmemx_poll or "
            "shmemx_drain",
            pe);
        stall.peer = pe;
        stall.needs_program = true;
    };
    const auto is_open = [&] { return outboxes_.windows().is_open(pe); };
    for (; !is_open(); run_arrived()) {
        // A suspended handler may be waiting for an iteration that has not started.
        const bool was_running = is_running_;
        const Iterations::Hold hold(was_running ? nullptr : loop);
        wait(
            Switch::allowed, [&] { return can_run() || is_open() || is_running_ != was_running; }, explain);
    }
}

void RemoteCalls::run_until(FunctionRef<bool()> done, FunctionRef<void(Stall&)> explain) {
    for (; !done(); run_arrived())
        wait(
            Switch::never, [&] { return can_run() || done(); }, explain);
}

size_t RemoteCalls::poll() {
    // A loop that calls and polls by turns keeps its packets. One that only polls may be waiting for their answers.
    const uint64_t activity = outboxes_.activity();
    const bool is_calling =
        activity_at_poll_.exchange(activity, std::memory_order_relaxed) != activity && activity != 0;
    if (is_calling || can_run()) {
        engine.poll();
    } else if (this_thread.task == nullptr) {
        yield(Switch::never);
    }
    const size_t calls = run_arrived();
    if (calls == 0 && this_thread.task != nullptr) yield(Switch::allowed);
    return calls;
}

// A packet of a later epoch comes from a PE that has left the drain that this one is still in.
bool RemoteCalls::can_run() const {
    if (is_running_.load(std::memory_order_relaxed)) return false;
    const uint64_t epoch = epoch_of_taken_.load(std::memory_order_relaxed);
    return epoch != 0 ? epoch <= outboxes_.epoch : inboxes_.has_packets();
}

size_t RemoteCalls::run_arrived() {
    if (!can_run() || is_running_.exchange(true, std::memory_order_acquire)) return 0;
    static thread_local const ThreadEnd end;
    calls_being_run = this;
    size_t calls = 0;
    if (taken_ == nullptr) taken_ = inboxes_.take_all();
    for (; taken_ != nullptr && taken_->epoch <= outboxes_.epoch; finish_packet()) calls += run_packet(*taken_);
    epoch_of_taken_.store(taken_ != nullptr ? taken_->epoch : 0, std::memory_order_relaxed);
    calls_being_run = nullptr;
    is_running_.store(false, std::memory_order_release);
    return calls;
}

// A handler is the program's own code, though a library call is under way.
size_t RemoteCalls::run_packet(Packet& packet) noexcept {
    size_t calls = 0;
    for_each_run(packet, *this, [&, from = packet.from](const Run run, char* data) {
        const Handler handler = table()[run.handler];
        if (handler.function == nullptr)
            fail("PE %d has called the handler %d after shmemx_unregister; move that call before it", from,
                 run.handler);
        if (handler.is_muted) return;
        const Site call = std::exchange(this_thread.call, {});
        const char* callback = std::exchange(this_thread.callback, a_handler);
        try {
            if (handler.item_bytes != 0) {
                remove_padding(run, data);
                handler.function(data, run.count, from, handler.argument);
            } else {
                const size_t room = run.room();
                for (const char* end = data + run.count * room; data != end; data += room)
                    handler.function(data, run.bytes, from, handler.argument);
            }
        } catch (...) {
            this_thread.call = call;
            fail_on_exception();
        }
        this_thread.call = call;
        this_thread.callback = callback;
        calls += run.count;
    });
    return calls;
}

void RemoteCalls::finish_packet() {
    outboxes_.note_run(*taken_);
    taken_ = inboxes_.release(*taken_);
    epoch_of_taken_.store(taken_ != nullptr ? taken_->epoch : 0, std::memory_order_relaxed);
    packets_run_++;
}

// Mattern's method of four counters. The PEs add up the packets that they have sent and run, again and again, and go
// on running calls meanwhile. If one sum has as many sent as the sum before it had run, then all had run at a moment
// between the two, and nothing was left that could send more. tests/models/drain.pml checks this.
void RemoteCalls::drain(StartSum start_sum) {
    const auto is_idle = [this] { return !is_running_ && !can_run(); };
    for (bool is_over = false; !is_over;) {
        if (sum_ == nullptr) {
            // What handlers call leaves after each pass, so that the other PEs have work meanwhile.
            do {
                outboxes_.send_all();
                engine.poll();
            } while (run_arrived() != 0);
            run_until(is_idle, explain_other_thread);
            own_counts_.run = packets_run_;  // first, so that what those packets have caused is counted as sent
            own_counts_.sent = outboxes_.send_all();
            sum_ = &start_sum(own_counts_, total_);
        }
        run_until([this] { return sum_->test(); },
                  [this](Stall& stall) { fabric_.background().explain(*sum_, stall); });
        sum_ = nullptr;
        is_over = total_.sent == std::exchange(run_at_last_sum_, total_.run);
    }
    outboxes_.epoch++;
}

void RemoteCalls::close() {
    engine.remove(outboxes_);
    sleep_until([this] { return outboxes_.try_close(); }, second);  // a thread may have been parked with the lock
}

void RemoteCalls::require_all_run() {
    if (handler_has_exited_ || is_running_) return;  // the program has ended in a handler, before the others could run
    size_t calls = 0;
    int from = 0;
    for (Packet* packet : {taken_, inboxes_.take_all()}) {
        for (; packet != nullptr; packet = inboxes_.release(*packet)) {
            if (calls == 0) from = packet->from;
            for_each_run(*packet, *this, [&](const Run run, const char* /*data*/) { calls += run.count; });
        }
    }
    if (calls == 0) return;
    fail(
        "%zu remote call%s to this PE never ran, the first from PE %d; all PEs must call shmemx_drain before they "
        "finalize",
        calls, calls == 1 ? "" : "s", from);
}

}  // namespace quietus::spml
