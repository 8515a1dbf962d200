// Brings the PEs' profiles to PE 0 when the job has timed out. It needs only their progress threads, so it does not
// matter what the programs are doing.
#pragma once

#include <functional>

#include "shmem/watch/control.h"

namespace quietus {

class TimeoutProfile {
public:
    TimeoutProfile(spml::Fabric& fabric, Control& control, const Settings& settings);
    // After the loop has stopped.
    void close() { timer_.reset(); }

    bool is_wanted() const { return timer_ != nullptr; }
    // On the progress thread of every PE. PE 0 goes on to `end` when it has written the files. The others do so only
    // when they have given up waiting for PE 0 to end the job.
    void write(std::function<void()> end);

private:
    // In the table of PE 0's machine.
    struct Delivery {
        std::atomic<size_t> offset;
        size_t size;
    };

    void deliver(std::string_view snapshot);
    void collect();

    spml::Fabric& fabric_;
    Control& control_;
    const Settings& settings_;
    std::unique_ptr<Event> timer_;
    std::function<void()> end_;
    uint64_t deadline_ = 0;
    Delivery* deliveries_ = nullptr;
    std::vector<std::string> snapshots_;
};

}  // namespace quietus
