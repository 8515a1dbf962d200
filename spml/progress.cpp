#include "spml/progress.h"

#include <algorithm>

#include "common/backoff.h"
#include "common/clock.h"
#include "common/failure.h"

namespace quietus::spml {
namespace {

constexpr uint64_t tick = TickTimer::tick;
constexpr uint64_t polls_of_a_waiting_program = 16;
constexpr int most_turns = 256;
constexpr uint64_t slowest_tick = 20 * millisecond;

}  // namespace

Progress::Progress(EventLoop& loop, Network& network, WorkerPool& workers)
    : loop_(loop),
      network_(network),
      workers_(workers),
      timer_(loop, network.timer.descriptor(), Event::When::readable,
             [this] {
                 if (network_.timer.take_expiry()) serve(true);
             }),
      starter_(loop, [this] {
          if (!std::exchange(timer_is_set_, true)) network_.timer.fire_after(tick);
      }) {
    timer_.enable();
    network.start_ticking = &starter_;
    network.note_unfinished_work();
}

void Progress::serve(bool is_tick) {
    const bool attended = workers_.polls() - polls_seen_ >= polls_of_a_waiting_program;
    if (is_tick || attended) polls_seen_ = workers_.polls();
    if (is_tick) timer_is_set_ = false;

    // Cleared before the workers are looked at: whoever adds work after that starts the timer again.
    if (!timer_is_set_ && !attended) network_.ticking = false;
    const uint64_t start = now();
    bool at_rest = true;
    hurried_ = false;
    bool can_sleep = !attended;
    for (const auto& worker : workers_.all()) {
        can_sleep &= serve_worker(*worker, is_tick, attended);
        at_rest &= !worker->has_unfinished_work();
    }
    watch_descriptors(can_sleep);
    if (is_tick) network_.timer.allow_stand_in(attended);
    if (can_sleep && at_rest) return;
    network_.ticking = true;
    if (hurried_) {
        network_.timer.fire_after(tick / 10);
    } else if (!timer_is_set_) {
        const uint64_t spaced = is_tick ? (now() - start) * TickTimer::most_ticking_share : tick;
        network_.timer.fire_after(std::clamp(spaced, tick, slowest_tick));
    }
    timer_is_set_ = true;
}

bool Progress::serve_worker(Worker& worker, bool is_tick, bool attended) {
    UcxWorker& ucx = *worker.ucx;
    const std::unique_lock guard(ucx, std::try_to_lock);
    if (!guard) return false;
    if (is_tick) worker.tick();
    bool progressed = false;
    bool armed = false;
    int turn = 0;
    // A worker that is waiting for room to send cannot be armed, however often it is asked.
    for (int refusals = 0; turn < most_turns && refusals < 2 && !armed; turn++) {
        if (ucx.progress()) {
            progressed = true;
        } else if (attended) {
            break;
        } else {
            armed = ucp_worker_arm(ucx.handle()) == UCS_OK;
            refusals++;
        }
    }
    if (progressed) wake_sleepers();
    hurried_ |= progressed && !armed && !attended;
    return armed;
}

void Progress::watch_descriptors(bool on) {
    const auto workers = workers_.all();
    while (on && descriptors_.size() < workers.size()) {
        int fd = -1;
        const ucs_status_t status = ucp_worker_get_efd(workers[descriptors_.size()]->ucx->handle(), &fd);
        if (status != UCS_OK) fail("UCX gives no descriptor to sleep on: %s", ucs_status_string(status));
        descriptors_.push_back(std::make_unique<Event>(loop_, fd, Event::When::readable, [this] { serve(false); }));
    }
    while (on && watched_ < descriptors_.size()) descriptors_[watched_++]->enable();
    while (!on && watched_ > 0) descriptors_[--watched_]->disable();
}

}  // namespace quietus::spml
