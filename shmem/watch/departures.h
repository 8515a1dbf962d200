// Which PEs have left their program and wait in teardown's barrier.
#pragma once

#include "shmem/collectives/group.h"
#include "shmem/watch/control.h"

namespace quietus {

// A PE can depart twice: after start_pes it meets the others at exit, runs its remaining exit handlers, and meets them
// again. So departures are counted, and a PE has left while its count is ahead of the meetings completed.
class Departures final : public Absences {
public:
    Departures(spml::Fabric& fabric, Control& control);

    void depart() { entered_[fabric_.machine().own_index()]++; }
    void all_have_departed() { completed_++; }
    bool has_departed() const { return entered_[fabric_.machine().own_index()] > completed_; }

    // For a PE on another host this asks, and a later call learns the answer.
    bool has_left(int pe) override;

private:
    spml::Fabric& fabric_;
    Control& control_;
    std::atomic<uint32_t>* entered_;  // one for each PE of the machine
    std::atomic<uint32_t> completed_{0};
};

}  // namespace quietus
