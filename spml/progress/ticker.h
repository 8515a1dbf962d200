// The progress thread's timer. Waking that thread costs the program several times what a tick's work does, so a thread
// that is polling anyway does the work, and puts the timer off.
#pragma once

#include <sys/timerfd.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstring>

#include "common/ending/failure.h"
#include "common/system/clock.h"
#include "common/system/descriptor.h"
#include "spml/memory/direct.h"

namespace quietus::spml {

class Ticker {
public:
    static constexpr uint64_t tick = millisecond;
    // With many open batches a tick is costly, and ticking on time would leave them no time to fill.
    static constexpr uint64_t most_ticking_share = 8;

    Ticker() : fd_(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK)) {
        if (!fd_) fail("cannot create a timer: %s", strerror(errno));
    }
    int descriptor() const { return fd_.get(); }
    void close() { fd_ = {}; }

    // Called under the lock of the worker that has the work.
    void note_unfinished_work() {
        if (direct_path.is_only_path.load(std::memory_order_relaxed)) direct_path.is_only_path = false;
        if (!is_set()) fire_after(tick);
    }

    // The timer runs only while some worker has unfinished work, or the program is polling.
    bool is_set() const { return due_.load(std::memory_order_relaxed) != 0; }
    void fire_within(uint64_t delay) {
        if (!is_set() || due_ > now() + delay) fire_after(delay);
    }
    void fire_after(uint64_t delay) {
        latest_ = now() + delay;
        fire_at(latest_);
    }
    // False if it was put off in the meantime.
    bool take_expiry() {
        uint64_t count = 0;
        if (read(fd_.get(), &count, sizeof count) <= 0) return false;
        due_ = 0;
        return true;
    }

    // For a batch that the program is not expected to send. It may put off an earlier hurry, but not the tick.
    void hurry(uint64_t delay) {
        is_hurried_.store(true, std::memory_order_relaxed);
        const uint64_t time = now();
        if (!is_set()) latest_ = time + tick;
        if (const uint64_t due = std::min(time + delay, latest_.load()); due != due_) fire_at(due);
    }
    bool take_hurry() { return is_hurried_.exchange(false, std::memory_order_relaxed); }

    void note_poll() { program_has_polled_.store(true, std::memory_order_relaxed); }
    bool take_program_has_polled() { return program_has_polled_.exchange(false, std::memory_order_relaxed); }
    // A program that fills batch after batch serves the network between them.
    void note_streaming(uint64_t until) { streams_until_.store(until, std::memory_order_relaxed); }
    uint64_t time_left_of_stream(uint64_t time) const {
        return std::max(streams_until_.load(std::memory_order_relaxed), time) - time;
    }
    // A tick that sends an open batch may have displaced the program, whose silence then says nothing. Where system
    // calls are slow, so is the switch back.
    void note_cut() { has_cut_.store(true, std::memory_order_relaxed); }
    void end_tick(uint64_t start) {
        if (!has_cut_.exchange(false, std::memory_order_relaxed)) return;
        const uint64_t time = now();
        displaced_until_.store(time + std::min((time - start) / 2, slowest_switch), std::memory_order_relaxed);
    }
    uint64_t displaced_until() const { return displaced_until_.load(std::memory_order_relaxed); }
    // Replies that another PE is likely to be waiting for. They are counted under the first worker's lock.
    void note_answer() { answers_.store(answers() + 1, std::memory_order_relaxed); }
    uint64_t answers() const { return answers_.load(std::memory_order_relaxed); }

    void allow_stand_in(bool allowed) { stand_in_at_ = allowed ? now() + tick * 3 / 4 : UINT64_MAX; }
    bool wants_stand_in() const { return now() >= stand_in_at_.load(std::memory_order_relaxed); }
    void put_off() {
        fire_after(tick);
        allow_stand_in(true);
    }

private:
    static constexpr uint64_t slowest_switch = 25 * microsecond;

    void fire_at(uint64_t due) {
        due_ = due;
        const itimerspec time{{}, to_timespec(due)};
        timerfd_settime(fd_.get(), TFD_TIMER_ABSTIME, &time, nullptr);
    }

    Descriptor fd_;
    std::atomic<uint64_t> due_{0};  // 0 while the timer is not set
    std::atomic<uint64_t> latest_{0};
    std::atomic<bool> is_hurried_{false};
    std::atomic<bool> program_has_polled_{false};
    std::atomic<uint64_t> streams_until_{0};
    std::atomic<bool> has_cut_{false};
    std::atomic<uint64_t> displaced_until_{0};
    std::atomic<uint64_t> answers_{0};
    std::atomic<uint64_t> stand_in_at_{UINT64_MAX};
};

}  // namespace quietus::spml
