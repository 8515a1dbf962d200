// All the workers of a PE. Whatever must reach every worker goes through this one list, whichever kind it is.
#pragma once

#include <array>
#include <mutex>
#include <span>

#include "spml/channel/worker.h"
#include "spml/wait.h"

namespace quietus::spml {

class WorkerPool {
public:
    WorkerPool(const WorkerResources& resources, int max_for_contexts);

    // It serves the default context and the collectives, and receives whatever other PEs send.
    Worker& first() const { return *workers_[0]; }
    // For messages about the job itself, which must not queue behind the program's data.
    Worker& internal();
    // An idle worker, a new one, or past the limit the least shared. It goes back to the pool with `release`.
    Worker& acquire();
    void release(Worker& worker);

    std::span<const std::unique_ptr<Worker>> all() const {
        return std::span(workers_).first(count_.load(std::memory_order_acquire));
    }

    // Whether all that this PE has sent has taken effect. If not, it asks for the acknowledgements.
    bool is_settled();

    // The steps of teardown, in order.
    void flush();
    bool close_endpoints(uint64_t limit);
    void destroy();

private:
    Worker* add();

    WorkerResources resources_;
    int max_for_contexts_;
    std::mutex mutex_;
    std::array<std::unique_ptr<Worker>, 64> workers_;
    std::atomic<size_t> count_{0};
    Worker* internal_ = nullptr;
};

}  // namespace quietus::spml
