// The progress thread's work on the workers: it serves remote operations and sends aged batches while the program
// computes. It sleeps on the workers' descriptors, except while the program itself is polling them: every message
// would wake it then, on the core that the program is using.
#pragma once

#include <vector>

#include "common/event_loop.h"
#include "spml/worker_pool.h"

namespace quietus::spml {

class Progress {
public:
    Progress(EventLoop& loop, Network& network, WorkerPool& workers);

private:
    void serve(bool is_tick);
    // Returns whether the worker needs no more attention until its descriptor is ready.
    bool serve_worker(Worker& worker, bool is_tick, bool attended);
    void watch_descriptors(bool on);

    EventLoop& loop_;
    Network& network_;
    WorkerPool& workers_;
    Event timer_;
    Trigger starter_;
    std::vector<std::unique_ptr<Event>> descriptors_;
    size_t watched_ = 0;
    bool timer_is_set_ = false;
    bool hurried_ = false;
    uint64_t polls_seen_ = 0;
};

}  // namespace quietus::spml
