// The launcher's fence, as finalize uses it: the PEs meet through it once they can no longer rely on UCX.
//
// A launcher may fail to answer, so the fence has a time limit. A PE that is stopped looks the same from outside, and
// leaving without it would fail the job. So the PEs give up only together, when all of them have waited that long.
#pragma once

#include <atomic>

#include "common/launch/process_manager.h"
#include "spml/fabric.h"

namespace quietus {

class FinalFence {
public:
    FinalFence(spml::Fabric& fabric, ProcessManager& manager, uint64_t limit);
    // Nobody waits for this PE from then on.
    ~FinalFence();
    FinalFence(const FinalFence&) = delete;
    FinalFence& operator=(const FinalFence&) = delete;

    // Progresses every worker meanwhile. False, after a warning, if the PEs have not met.
    bool pass();

private:
    struct Progress {
        std::atomic<int> fences_entered;
        std::atomic<bool> is_overdue;
        std::atomic<bool> is_done;
    };

    FenceState await();
    bool has_left(int index) const;
    bool neighbour_is_late() const;
    bool all_give_up();

    spml::Fabric& fabric_;
    ProcessManager& manager_;
    uint64_t limit_;
    Progress* progress_;  // of each PE of the machine
    Progress& own_;
};

}  // namespace quietus
