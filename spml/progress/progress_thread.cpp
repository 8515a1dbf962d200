#include "spml/progress/progress_thread.h"

#include <sched.h>

#include <algorithm>
#include <mutex>
#include <utility>

#include "common/system/clock.h"
#include "common/threads/backoff.h"

namespace quietus::spml {
namespace {

constexpr uint64_t tick = Ticker::tick;
constexpr uint64_t polls_of_a_waiting_program = 16;
constexpr int most_turns = 256;
constexpr uint64_t slowest_tick = 20 * millisecond;
constexpr uint64_t lingering_time = 50 * microsecond;
constexpr unsigned answers_worth_lingering = 2;
constexpr unsigned most_skipped_chances = 127;

}  // namespace

ProgressThread::ProgressThread(EventLoop& loop, Ticker& ticker, ServedWorkers& workers)
    : loop_(loop), ticker_(ticker), workers_(workers), timer_(loop, ticker.descriptor(), Event::When::readable, [this] {
          if (ticker_.take_expiry()) serve(true);
      }) {
    timer_.enable();
    ticker.note_unfinished_work();
}

void ProgressThread::serve(bool is_tick) {
    const bool attended = workers_.polls() - polls_seen_ >= polls_of_a_waiting_program;
    if (is_tick || attended) polls_seen_ = workers_.polls();
    const bool is_hurried = is_tick && ticker_.take_hurry();
    if (!is_tick && !attended) linger(workers_.at(0));

    const uint64_t start = now();
    bool at_rest = true;
    hurried_ = met_a_lock_ = false;
    bool can_sleep = !attended;
    for (size_t index = 0; index < workers_.size(); index++) {
        can_sleep &= serve_worker(workers_.at(index), is_tick, attended);
        at_rest &= !workers_.at(index).has_unfinished_work();
    }
    watch_descriptors(can_sleep);
    // Only a program that is nearly always inside a call makes the delay grow.
    if (std::exchange(is_retrying_, false))
        retry_delay_ = std::clamp(met_a_lock_ ? 2 * retry_delay_ : retry_delay_ / 8, quickest_retry, tick);
    if (is_tick) ticker_.allow_stand_in(attended);
    // Whoever adds work to a worker after it was looked at sets the timer.
    if (!can_sleep || !at_rest) set_timer(attended, is_hurried, is_tick ? now() - start : 0);
    ticker_.end_tick(start);
}

void ProgressThread::set_timer(bool attended, bool was_hurried, uint64_t time_of_tick) {
    const uint64_t spaced = time_of_tick * Ticker::most_ticking_share;
    const uint64_t stream_left = ticker_.time_left_of_stream(now());
    if (met_a_lock_ && !attended && stream_left == 0) {
        // The program was inside a call, perhaps displaced by this thread, and may now poll with plain loads.
        is_retrying_ = true;
        ticker_.hurry(was_hurried ? std::min(retry_delay_, tick / 10) : retry_delay_);
    } else if (met_a_lock_ && !attended && was_hurried) {
        ticker_.hurry(stream_left);  // the stream may end in this batch
    } else if (hurried_ || spaced <= tick) {
        ticker_.fire_within(hurried_ ? tick / 10 : tick);
    } else {
        ticker_.fire_after(std::min(spaced, slowest_tick));
    }
}

// A PE that has had an answer often asks again at once. Waking for each question would take several round trips, since
// the scheduler does not let this thread displace a computing program again and again.
void ProgressThread::linger(ServedWorker& worker) {
    const auto has_answered = [&] {
        const uint64_t answers = ticker_.answers();
        const std::unique_lock guard(worker, std::try_to_lock);
        if (guard && worker.progress()) wake_sleepers();
        return ticker_.answers() != answers;
    };
    if (!has_answered() || chances_skipped_++ < chances_to_skip_) return;
    const uint64_t polls = workers_.polls();
    const uint64_t start = now();
    unsigned answers = 0;
    for (uint64_t time = start, answered_at = start;
         time - answered_at < lingering_time && time - start < tick && workers_.polls() == polls; time = now()) {
        if (has_answered()) answered_at = now(), answers++;
    }
    chances_skipped_ = 0;
    chances_to_skip_ =
        answers >= answers_worth_lingering ? 0 : std::min(2 * chances_to_skip_ + 1, most_skipped_chances);
}

bool ProgressThread::serve_worker(ServedWorker& worker, bool is_tick, bool attended) {
    const std::unique_lock guard(worker, std::try_to_lock);
    met_a_lock_ |= !guard;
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

void use_spare_cpus(const Machine& machine) {
    cpu_set_t cpus;
    if (sched_getaffinity(getppid(), sizeof cpus, &cpus) != 0) return;
    for (const Member& member : machine.members()) {
        cpu_set_t taken;
        CPU_AND(&taken, &cpus, &member.cpus);
        CPU_XOR(&cpus, &cpus, &taken);
    }
    CPU_OR(&cpus, &cpus, &machine.members()[machine.own_index()].cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
}

}  // namespace quietus::spml
