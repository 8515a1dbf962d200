#include "spml/progress/progress_thread.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "common/backoff.h"
#include "common/clock.h"

namespace quietus::spml {
namespace {

constexpr uint64_t tick = Ticker::tick;
constexpr uint64_t polls_of_a_waiting_program = 16;
constexpr int most_turns = 256;
constexpr uint64_t slowest_tick = 20 * millisecond;

}  // namespace

ProgressThread::ProgressThread(EventLoop& loop, Ticker& ticker, ServedWorkers& workers)
    : loop_(loop),
      ticker_(ticker),
      workers_(workers),
      timer_(loop, ticker.descriptor(), Event::When::readable,
             [this] {
                 if (ticker_.take_expiry()) serve(true);
             }),
      starter_(loop, [this] {
          if (!std::exchange(timer_is_set_, true)) ticker_.fire_after(tick);
      }) {
    timer_.enable();
    ticker.starter = &starter_;
    ticker.note_unfinished_work();
}

void ProgressThread::serve(bool is_tick) {
    const bool attended = workers_.polls() - polls_seen_ >= polls_of_a_waiting_program;
    if (is_tick || attended) polls_seen_ = workers_.polls();
    if (is_tick) timer_is_set_ = false;

    // Cleared before the workers are looked at: whoever adds work after that starts the timer again.
    if (!timer_is_set_ && !attended) ticker_.is_ticking = false;
    const uint64_t start = now();
    bool at_rest = true;
    hurried_ = false;
    bool can_sleep = !attended;
    for (size_t index = 0; index < workers_.size(); index++) {
        can_sleep &= serve_worker(workers_.at(index), is_tick, attended);
        at_rest &= !workers_.at(index).has_unfinished_work();
    }
    watch_descriptors(can_sleep);
    if (is_tick) ticker_.allow_stand_in(attended);
    if (can_sleep && at_rest) return;
    ticker_.is_ticking = true;
    if (hurried_) {
        ticker_.fire_after(tick / 10);
    } else if (!timer_is_set_) {
        const uint64_t spaced = is_tick ? (now() - start) * Ticker::most_ticking_share : tick;
        ticker_.fire_after(std::clamp(spaced, tick, slowest_tick));
    }
    timer_is_set_ = true;
}

bool ProgressThread::serve_worker(ServedWorker& worker, bool is_tick, bool attended) {
    const std::unique_lock guard(worker, std::try_to_lock);
    if (!guard) return false;
    if (is_tick) worker.tick();
    bool progressed = false;
    bool armed = false;
    int turn = 0;
    // A worker that is waiting for room to send cannot be armed, however often it is asked.
    for (int refusals = 0; turn < most_turns && refusals < 2 && !armed; turn++) {
        if (worker.progress()) {
            progressed = true;
        } else if (attended) {
            break;
        } else {
            armed = worker.arm();
            refusals++;
        }
    }
    if (progressed) wake_sleepers();
    hurried_ |= progressed && !armed && !attended;
    return armed;
}

void ProgressThread::watch_descriptors(bool on) {
    while (on && descriptors_.size() < workers_.size()) {
        const int fd = workers_.at(descriptors_.size()).descriptor();
        descriptors_.push_back(std::make_unique<Event>(loop_, fd, Event::When::readable, [this] { serve(false); }));
    }
    while (on && watched_ < descriptors_.size()) descriptors_[watched_++]->enable();
    while (!on && watched_ > 0) descriptors_[--watched_]->disable();
}

}  // namespace quietus::spml
