#include "spml/wait.h"

#include <sched.h>

#include "common/ending/gate.h"
#include "common/output/message.h"
#include "common/system/clock.h"
#include "common/threads/backoff.h"
#include "spml/task.h"

namespace quietus::spml {
namespace {

constexpr uint64_t report_interval = 200 * millisecond;
constexpr unsigned turns_between_clock_reads = 256;

// Tells the observer about a wait once it has lasted.
class StallReport {
public:
    StallReport(StallObserver* observer, FunctionRef<void(Stall&)> explain) : observer_(observer), explain_(explain) {}

    void update() {
        const uint64_t time = now();
        if (due_ == 0) due_ = time + report_interval;
        if (time < due_ || observer_ == nullptr) return;
        due_ = time + report_interval;
        Stall stall;
        explain_(stall);
        if (BackgroundWork* work = background_work; work != nullptr && !work->is_stuck()) stall.needs_program = false;
        observer_->stalled(stall);
        reported_ = true;
    }
    void finish() const {
        if (reported_) observer_->resumed();
    }

private:
    StallObserver* observer_;
    FunctionRef<void(Stall&)> explain_;
    uint64_t due_ = 0;
    bool reported_ = false;
};

bool advance_background() {
    BackgroundWork* work = background_work.load(std::memory_order_acquire);
    return work != nullptr && work->advance();
}

void explain_wait_for(int pe, Stall& stall) {
    stall.what = formatted("for an answer from PE %d", pe);
    stall.peer = pe;
}

}  // namespace

void wait(FunctionRef<bool()> done, FunctionRef<void(Stall&)> explain) {
    if (Task* task = this_thread.task) {
        const Task::Condition condition{done, explain};
        if (!done()) task->suspend(&condition);
        return;
    }
    const unsigned open_count = gate_count.load(std::memory_order_acquire) & ~1U;
    const WaitPolicy policy = wait_policy;
    const uint64_t start = policy.timed ? now() : 0;
    send_open_batches();
    Backoff backoff(policy.spins);
    StallReport report(policy.observer, explain);
    for (unsigned turn = 1;; turn++) {
        if (gate_count.load(std::memory_order_acquire) != open_count && !this_thread.closes_gate) {
            report.finish();
            park();
        }
        const uint32_t bell = sleeper_bell();
        if (done()) break;
        if (turn % turns_between_clock_reads == 0) report.update();
        if (advance_background() || (policy.network != nullptr && policy.network->poll())) {
            backoff.restart();
        } else if (backoff.pause(bell)) {
            turn |= turns_between_clock_reads - 1;
        }
    }
    report.finish();
    if (policy.timed) this_thread.waited_ns += now() - start;
}

void wait_for_peer(int pe, FunctionRef<bool()> done) {
    wait(done, [pe](Stall& stall) { explain_wait_for(pe, stall); });
}

void Request::await_unfinished() {
    const auto done = [this] { return test(); };
    const auto explain = [this](Stall& stall) { explain_wait_for(pe(), stall); };
    if (this_thread.task == nullptr) return wait(done, explain);
    const Task::Condition condition{done, explain, this};
    this_thread.task->suspend(&condition);
}

bool wait_at_most(uint64_t limit, FunctionRef<bool()> done) {
    const uint64_t deadline = now() + limit;
    bool finished = false;
    wait([&] { return (finished = done()) || now() >= deadline; },
         [](Stall& stall) { stall.what = "for the job to end"; });
    return finished;
}

bool poll_network() {
    send_open_batches();
    return wait_policy.network != nullptr && wait_policy.network->poll();
}

void poll_once() {
    if (Task* task = this_thread.task) return task->suspend(nullptr);
    const bool polled = poll_network();
    if (!advance_background() && !polled && wait_policy.spins == 0) sched_yield();
}

}  // namespace quietus::spml
