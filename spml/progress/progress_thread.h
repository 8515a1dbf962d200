// The progress thread's work on the workers: it serves remote operations and sends aged batches while the program
// computes. It sleeps on the workers' descriptors, except while the program itself is polling them: every message
// would wake it then, on the core that the program is using.
#pragma once

#include <vector>

#include "common/system/event_loop.h"
#include "spml/memory/machine.h"
#include "spml/progress/ticker.h"

namespace quietus::spml {

// `try_lock`, `descriptor` and `has_unfinished_work` need no lock.
class ServedWorker {
public:
    virtual bool try_lock() = 0;
    virtual void unlock() = 0;
    // Sends what has been waiting, and asks for the acknowledgements that nobody else will.
    virtual void tick() = 0;
    // Returns whether it did any work.
    virtual bool progress() = 0;
    // After this has succeeded, the descriptor becomes readable as soon as there is work.
    virtual bool arm() = 0;
    virtual int descriptor() const = 0;
    virtual bool has_unfinished_work() const = 0;

protected:
    ~ServedWorker() = default;
};

// A list that only grows.
class ServedWorkers {
public:
    virtual size_t size() const = 0;
    virtual ServedWorker& at(size_t index) const = 0;
    // How often the program's threads have polled.
    virtual uint64_t polls() const = 0;

protected:
    ~ServedWorkers() = default;
};

class ProgressThread {
public:
    ProgressThread(EventLoop& loop, Ticker& ticker, ServedWorkers& workers);

private:
    static constexpr uint64_t quickest_retry = 20 * microsecond;

    void serve(bool is_tick);
    // Returns whether the worker needs no more attention until its descriptor is ready.
    bool serve_worker(ServedWorker& worker, bool is_tick, bool attended);
    void set_timer(bool attended, bool was_hurried, uint64_t time_of_tick);
    void linger(ServedWorker& worker);
    void watch_descriptors(bool on);

    EventLoop& loop_;
    Ticker& ticker_;
    ServedWorkers& workers_;
    Event timer_;
    std::vector<std::unique_ptr<Event>> descriptors_;
    size_t watched_ = 0;
    bool hurried_ = false;
    bool met_a_lock_ = false;
    bool is_retrying_ = false;
    uint64_t retry_delay_ = quickest_retry;
    uint64_t polls_seen_ = 0;
    // After lingering in vain, it lets more and more chances pass.
    unsigned chances_to_skip_ = 0;
    unsigned chances_skipped_ = 0;
};

// Lets the calling thread also run on those of the launcher's CPUs that no member is bound to.
void use_spare_cpus(const Machine& machine);

}  // namespace quietus::spml
