// The progress thread's timer. Waking that thread costs the program several times what a tick's work does, so a thread
// that is polling anyway does the work, and puts the timer off.
#pragma once

#include <sys/timerfd.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstring>

#include "common/clock.h"
#include "common/descriptor.h"
#include "common/event_loop.h"
#include "common/failure.h"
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
        if (!is_ticking.load(std::memory_order_relaxed) && !is_ticking.exchange(true)) starter->pull();
    }

    void fire_after(uint64_t delay) const {
        const itimerspec time{{}, to_timespec(delay)};
        timerfd_settime(fd_.get(), 0, &time, nullptr);
    }
    // False if it was put off in the meantime.
    bool take_expiry() const {
        uint64_t count = 0;
        return read(fd_.get(), &count, sizeof count) > 0;
    }

    void allow_stand_in(bool allowed) { stand_in_at_ = allowed ? now() + tick * 3 / 4 : UINT64_MAX; }
    bool wants_stand_in() const { return now() >= stand_in_at_.load(std::memory_order_relaxed); }
    void put_off() {
        fire_after(tick);
        allow_stand_in(true);
    }

    // The progress thread keeps the timer running only while some worker has unfinished work.
    std::atomic<bool> is_ticking{false};
    const Trigger* starter = nullptr;

private:
    Descriptor fd_;
    std::atomic<uint64_t> stand_in_at_{UINT64_MAX};
};

}  // namespace quietus::spml
