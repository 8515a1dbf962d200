#include "spml/wait.h"

#include <sched.h>

#include "common/ending/gate.h"
#include "common/output/message.h"
#include "common/system/clock.h"
#include "common/threads/backoff.h"
#include "spml/progress/engine.h"
#include "spml/progress/task.h"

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
        engine.for_each_source([&](Source& source) { stall.needs_program &= source.is_stuck(); });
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

void wait_in_place(FunctionRef<bool()> done, FunctionRef<void(Stall&)> explain) {
    const unsigned open_count = gate_count.load(std::memory_order_acquire) & ~1U;
    const WaitPolicy policy = wait_policy;
    const uint64_t start = policy.timed ? now() : 0;
    engine.flush();
    Backoff backoff(policy.spins);
    StallReport report(policy.observer, explain);
    bool did_work = false;
    for (unsigned turn = 1;; turn++) {
        if (gate_count.load(std::memory_order_acquire) != open_count && !this_thread.closes_gate) {
            report.finish();
            park();
        }
        const uint32_t bell = sleeper_bell();
        if (done()) break;
        // Moving a large buffer takes few polls, but the progress thread is not needed meanwhile.
        if (did_work) engine.note_polling(now());
        if (turn % turns_between_clock_reads == 0) report.update();
        if (did_work = engine.poll(); did_work) {
            backoff.restart();
        } else if (backoff.pause(bell)) {
            turn |= turns_between_clock_reads - 1;
        }
    }
    report.finish();
    if (policy.timed) this_thread.waited_ns += now() - start;
}

}  // namespace

void wait(Switch others, FunctionRef<bool()> done, FunctionRef<void(Stall&)> explain) {
    Task* const task = this_thread.task;
    if (task == nullptr || others == Switch::never) return wait_in_place(done, explain);
    const Condition condition{done, explain};
    // A task that resumes before this one may make the condition false again.
    while (!done()) task->owner->suspend(*task, &condition);
}

void wait_for_peer(Switch others, int pe, FunctionRef<bool()> done) {
    wait(others, done, [pe](Stall& stall) {
        stall.what = formatted("for an answer from PE %d", pe);
        stall.peer = pe;
    });
}

void Request::await_unfinished(Switch others) {
    wait(
        others, [this] { return test(); },
        [this](Stall& stall) {
            stall.peer = pe();
            stall.what = formatted("for an answer from PE %d", stall.peer);
        });
}

bool wait_at_most(uint64_t limit, FunctionRef<bool()> done) {
    const uint64_t deadline = now() + limit;
    bool finished = false;
    wait_in_place([&] { return (finished = done()) || now() >= deadline; },
                  [](Stall& stall) { stall.what = "for the job to end"; });
    return finished;
}

void flush_sources() {
    if (this_thread.task == nullptr) engine.flush();
}

bool make_progress() {
    engine.flush();
    return engine.poll();
}

void yield(Switch others) {
    Task* const task = this_thread.task;
    if (task != nullptr && others == Switch::allowed) return task->owner->suspend(*task, nullptr);
    if (!make_progress() && wait_policy.spins == 0) sched_yield();
}

}  // namespace quietus::spml
