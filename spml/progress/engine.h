// The list of all that makes progress, and the one timer. Waits and the progress thread serve the same list.
//
// Any thread may call a source at any time, and several at once. So a source only tries its own lock, and never waits
// for another PE.
#pragma once

#include <array>
#include <atomic>

#include "common/threads/spin_lock.h"
#include "spml/progress/deadline.h"

namespace quietus::spml {

class Source {
public:
    // Does what is ready. Returns whether there was anything.
    virtual bool poll() = 0;
    // Sends what it has gathered. Returns whether there was anything.
    virtual bool flush() { return false; }
    // Asked when its deadline has passed: whether it needs another.
    virtual bool has_work() = 0;

    // How long the progress thread may sleep, from the longest to the shortest.
    enum class Sleep { until_woken, until_next_look, briefly };
    // Unless it says `briefly`, its descriptor becomes readable when there is work.
    virtual Sleep prepare_to_sleep() { return Sleep::until_woken; }
    virtual int descriptor() const { return -1; }
    // For the deadlock report: whether it can do nothing more until some PE's program does something.
    virtual bool is_stuck() { return true; }

    Deadline deadline;

protected:
    ~Source() = default;
};

class Engine {
public:
    // From init to teardown. Closing also empties the list.
    void open();
    void close();
    // A source must outlive the threads that may still be calling it.
    void add(Source& source);
    void remove(const Source& source);
    template <class Visit>
    void for_each_source(const Visit& visit) const {
        for (size_t index = 0, count = count_.load(std::memory_order_acquire); index < count; index++) {
            if (Source* source = sources_[index].load(std::memory_order_relaxed)) visit(*source);
        }
    }

    // For the program's threads.
    bool poll();
    void flush();
    // Tells the progress thread that the program is serving the sources, and keeps the timer from waking it.
    void note_polling(uint64_t time);
    void set(Deadline& deadline, uint64_t time) { deadline.set(time), wake_for(deadline); }
    // For work that UCX has begun, and that the program may never come back to.
    void request_look() {
        if (!next_look.is_set()) next_look.bring_forward(now() + Deadline::longest), wake_for(next_look);
    }

    // For the progress thread.
    int timer() const { return timer_; }
    void note_expiry();
    void wake_for(const Deadline& deadline);
    uint64_t polled_at() const { return polled_at_.load(std::memory_order_relaxed); }
    // When it next serves all sources, if no descriptor wakes it before.
    Deadline next_look;
    // Counts the replies sent that another PE is likely to be waiting for.
    std::atomic<uint64_t> answers{0};

private:
    uint64_t earliest_deadline() const;
    void arm(uint64_t due);

    // All workers, the remote calls and the background.
    std::array<std::atomic<Source*>, 66> sources_{};
    std::atomic<size_t> count_{0};
    std::atomic<uint64_t> polled_at_{0};

    SpinLock lock_;
    int timer_ = -1;
    std::atomic<uint64_t> armed_for_{Deadline::never};
};

inline constinit Engine engine;

}  // namespace quietus::spml
