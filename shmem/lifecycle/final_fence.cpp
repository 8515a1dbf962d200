#include "shmem/lifecycle/final_fence.h"

#include <algorithm>
#include <csignal>
#include <utility>

#include "common/output/message.h"
#include "common/system/clock.h"
#include "spml/wait.h"

namespace quietus {

FinalFence::FinalFence(spml::Fabric& fabric, ProcessManager& manager, uint64_t limit)
    : fabric_(fabric),
      manager_(manager),
      limit_(limit),
      progress_(fabric.machine().attach<Progress>(spml::fence_key, fabric.machine().size())),
      own_(progress_[fabric.machine().own_index()]) {}

FinalFence::~FinalFence() {
    own_.is_done = true;
    manager_.leave();
}

bool FinalFence::pass() {
    if (manager_.size() == 1) return true;
    manager_.start_fence(Collect::no);
    own_.is_overdue = false;
    own_.fences_entered++;
    const FenceState state = await();
    if (state == FenceState::complete) return true;
    own_.is_done = true;
    if (state != FenceState::gone && fabric_.machine().board().fence_warnings++ == 0) {
        warn("the %s's fence (%s) %s; finalizing without it", manager_.is_group() ? "group" : "launcher",
             manager_.name(), state == FenceState::failed ? "failed" : "did not answer within SHMEM_FENCE_TIMEOUT");
    }
    return false;
}

FenceState FinalFence::await() {
    // A longer turn means that this PE was stopped, perhaps with the whole job. That time does not count.
    constexpr uint64_t longest_turn = 100 * millisecond;
    const int blocking_ms = fabric_.uses_ucx() ? 0 : 1;
    FenceState state = FenceState::pending;
    uint64_t waited = 0;
    uint64_t last_turn = now();
    const auto is_over = [&] {
        if ((state = manager_.poll_fence(blocking_ms)) != FenceState::pending) return true;
        const uint64_t time = now();
        waited += std::min(time - std::exchange(last_turn, time), longest_turn);
        if (neighbour_is_late()) waited = 0;
        if (waited < limit_) return false;
        own_.is_overdue = true;
        return all_give_up();
    };
    spml::wait(spml::Switch::never, is_over,
               [](spml::Stall& stall) { stall.what = "for the other PEs to finish finalizing"; });
    return state;
}

bool FinalFence::has_left(int index) const {
    return progress_[index].is_done || kill(fabric_.machine().members()[index].pid, 0) != 0;
}

bool FinalFence::neighbour_is_late() const {
    for (int index = 0; index < fabric_.machine().size(); index++) {
        const Progress& other = progress_[index];
        if (other.fences_entered < own_.fences_entered && !other.is_overdue && !has_left(index)) return true;
    }
    return false;
}

// The first PE decides for its machine. Between machines a token goes round the ring twice, starting from machine 0:
// the first lap shows that every machine is overdue, and the second tells them so.
bool FinalFence::all_give_up() {
    if (fabric_.machine().own_index() != 0) return has_left(0);
    constexpr int laps = 2;
    const int laps_made = fabric_.lifelines().laps_of_token() + (fabric_.directory().own_machine() == 0 ? 1 : 0);
    fabric_.lifelines().pass_token(std::min(laps_made, laps));
    return laps_made >= laps;
}

}  // namespace quietus
