#include "spml/progress/heartbeat.h"

#include "common/ending/ending.h"
#include "common/ending/failure.h"
#include "common/system/clock.h"

namespace quietus::spml {
namespace {

constexpr int beats_per_timeout = 6;

}  // namespace

Heartbeat::Heartbeat(EventLoop& loop, int pe, double timeout, bool is_reliable, std::function<bool()> beat)
    : pe_(pe),
      period_(from_seconds(timeout) / beats_per_timeout),
      is_reliable_(is_reliable),
      beat_(std::move(beat)),
      timer_(loop, [this] { on_timer(); }) {
    timer_.fire_after(0);  // the connection must exist before its loss can be noticed
}

// Beats are counted, not seconds, so that a PE that was itself stopped accuses nobody.
void Heartbeat::on_timer() {
    if (job_is_ending() || peers_may_leave()) return;
    missed_ = beat_() ? 0 : missed_ + 1;
    if (missed_ >= beats_per_timeout && !is_reliable_) {
        fail(
            "lost PE %d: it does not answer; its host is down, the link is cut, or it is stopped (SHMEM_PEER_TIMEOUT "
            "sets how long to wait)",
            pe_);
    }
    timer_.fire_after(period_);
}

}  // namespace quietus::spml
