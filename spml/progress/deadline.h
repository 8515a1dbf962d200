// When the progress thread steps in for work that the program has left, such as a batch that is not full.
//
// The rule: work is due one delay after it was left. If the progress thread's help was needless, because the program
// did the work first, was in the library or came straight back, the delay doubles, up to a millisecond (or eight times
// what the help took). If the help was needed, the delay starts again from zero, and the next operation leaves at once.
// Work that stays unfinished is looked at again after the delay, or after a quarter of the time for which nothing has
// happened.
#pragma once

#include <algorithm>
#include <atomic>

#include "common/system/clock.h"

namespace quietus::spml {

// Any thread may use it. Only `due` must be exact; a race on the rest makes one delay longer or shorter.
class Deadline {
public:
    static constexpr uint64_t never = UINT64_MAX;
    static constexpr uint64_t shortest = 20 * microsecond;  // about what waking a thread costs
    static constexpr uint64_t longest = millisecond;
    static constexpr uint64_t longest_when_idle = 10 * millisecond;
    // A program that is back within this time has not been away.
    static constexpr uint64_t pause = 15 * microsecond;

    uint64_t due() const { return due_; }
    bool is_set() const { return due() != never; }
    // Whether `set` would change nothing, which spares the caller reading the clock.
    bool covers_new_work() const { return is_set() && !awaits_program() && !is_stretched_.load(relaxed); }

    // The program leaves work at `time`.
    void set(uint64_t time) {
        note_program(time);
        active_at_.store(time, relaxed);
        is_stretched_.store(false, relaxed);
        bring_forward(time + std::max(delay(), shortest));
    }
    // Whether the delay is zero. The caller then does the work itself, at once, and reports that with `note_help`.
    bool is_urgent(uint64_t time) { return note_program(time), delay() == 0; }
    // The program has done the work itself.
    void cancel() {
        if (is_set()) clear(), lengthen();
    }
    void clear() { due_ = never; }
    void bring_forward(uint64_t time) {
        for (uint64_t due = due_; !due_.compare_exchange_weak(due, std::min(due, time));) continue;
    }
    void put_off(uint64_t time) { due_.store(time, relaxed); }

    // Whether the last help was needed shows only when the program is back in the library.
    bool awaits_program() const { return helped_at_.load(relaxed) != 0; }
    void note_program(uint64_t time) {
        if (!awaits_program()) return;
        time < helped_at_.exchange(0, relaxed) + pause ? lengthen() : delay_.store(0, relaxed);
    }
    // It has been in the library all along.
    void note_program_inside() {
        if (awaits_program()) note_program(0);
    }
    void note_help(uint64_t start, uint64_t end, bool did_work) {
        note_program(start);
        // With a thousand open batches the help itself takes milliseconds, and they need the time to fill.
        limit_.store(std::clamp(8 * (end - start), longest, longest_when_idle), relaxed);
        if (!did_work) return lengthen();
        helped_at_.store(end, relaxed);
        active_at_.store(end, relaxed);
    }
    // Work remains after the help.
    void renew(uint64_t time) {
        const uint64_t idle = std::min((time - std::min(time, active_at_.load(relaxed))) / 4, longest_when_idle);
        is_stretched_.store(idle > delay(), relaxed);
        bring_forward(time + std::max(awaits_program() ? 0 : std::max(delay(), idle), shortest));
    }

private:
    static constexpr auto relaxed = std::memory_order_relaxed;

    uint64_t delay() const { return delay_.load(relaxed); }
    void lengthen() { delay_.store(std::clamp(2 * delay(), shortest, limit_.load(relaxed)), relaxed); }

    std::atomic<uint64_t> due_{never};
    std::atomic<uint64_t> delay_{0};
    std::atomic<uint64_t> limit_{longest};
    std::atomic<uint64_t> helped_at_{0};
    std::atomic<uint64_t> active_at_{0};
    std::atomic<bool> is_stretched_{false};
};

}  // namespace quietus::spml
