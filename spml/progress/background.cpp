#include "spml/background.h"

#include <sys/timerfd.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <mutex>

#include "common/ending/failure.h"
#include "common/output/message.h"
#include "common/system/clock.h"
#include "common/threads/backoff.h"

namespace quietus::spml {
namespace {

// Enough for UCX, and for finding a source line for a message.
constexpr size_t background_stack_size = 512 * kibibyte;

// Each expiry of the timer takes some microseconds from the program. So the delay grows while the program attends to
// its operations itself, and while they find nothing to do.
constexpr uint64_t shortest_delay = 200 * microsecond;
constexpr uint64_t longest_delay_while_attended = 2 * millisecond;
constexpr uint64_t longest_delay = 10 * millisecond;

}  // namespace

Background::Queue::Queue(Background& background) : background_(background), task_(background_stack_size) {
    if (!task_.has_stack()) fail("no room for the stack of a non-blocking operation: %s", strerror(errno));
}

// The thread that finished the last operation may not have let go of the queue yet.
Background::Queue::~Queue() {
    if (background_.timer_) const std::lock_guard guard(background_.lock_);
}

Background::Background(EventLoop& loop)
    : timer_(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK)), delay_(shortest_delay) {
    if (!timer_) fail("cannot create a timer: %s", strerror(errno));
    timer_event_ = std::make_unique<Event>(loop, timer_.get(), Event::When::readable, [this] { on_timer(); });
    timer_event_->enable();
}

void Background::announce_work() { background_work.store(busy_.empty() ? nullptr : this, std::memory_order_release); }

void Background::close() {
    background_work = nullptr;
    timer_event_.reset();
    timer_ = {};
}

void Background::start(Queue& queue, Operation& operation) {
    operation.add_part(-1);
    operation.site_ = this_thread.alias.name != nullptr ? this_thread.alias : this_thread.call;
    operation.next_ = nullptr;
    const std::lock_guard guard(lock_);
    Operation* const previous = std::exchange(queue.last_, &operation);
    if (queue.first_ != nullptr) {
        previous->next_ = &operation;
        return;
    }
    queue.first_ = &operation;
    busy_.push_back(&queue);
    launch(queue);
    attendants_++;
    run(queue);
    attendants_--;
    announce_work();
    if (!busy_.empty() && !timer_is_set_) set_timer(delay_);
}

void Background::launch(Queue& queue) {
    const auto body = [](void* argument) {
        Operation& operation = *static_cast<Operation*>(argument);
        this_thread.call = operation.site_;
        this_thread.alias = {};
        operation.run();
    };
    queue.task_.start(body, queue.first_);
}

bool Background::run(Queue& queue) {
    const uint64_t steps_before = steps_;
    while (!queue.is_running_ && queue.first_ != nullptr && queue.task_.can_resume()) {
        queue.is_running_ = true;
        lock_.unlock();
        queue.task_.resume();
        lock_.lock();
        queue.is_running_ = false;
        steps_++;
        if (!queue.task_.test()) continue;
        Operation& finished = *std::exchange(queue.first_, queue.first_->next_);
        if (queue.first_ != nullptr) {
            launch(queue);
        } else {
            std::erase(busy_, &queue);
            announce_work();
        }
        finished.finish_part();
    }
    return steps_ != steps_before;
}

bool Background::advance() {
    const std::unique_lock guard(lock_, std::try_to_lock);
    bool stepped = false;
    // The list changes while a queue runs. One that is skipped for that has its turn next time.
    for (size_t index = 0; guard && index < busy_.size(); index++) stepped |= run(*busy_[index]);
    return stepped;
}

void Background::await(Queue& queue, Operation& operation) {
    wait_for(queue, [&] { return operation.test(); });
}

void Background::drain(Queue& queue) {
    wait_for(queue, [&] { return queue.first_ == nullptr; });
}

template <class Done>
void Background::wait_for(Queue& queue, Done done) {
    lock_.lock();
    attendants_++;
    for (unsigned spins = wait_policy.inline_spins; spins != 0 && !done(); spins--) run(queue);
    if (!done()) {
        lock_.unlock();
        const auto is_done = [&] {
            const std::lock_guard guard(lock_);
            return done();
        };
        wait(is_done, [&](Stall& stall) {
            std::unique_lock guard(lock_);
            if (!explain(queue, stall, guard)) stall.what = "for a non-blocking collective that is under way";
        });
        lock_.lock();
    }
    attendants_--;
    lock_.unlock();
}

// False unless the queue's first operation is waiting. It explains itself without the lock, as that may send a message.
bool Background::explain(Queue& queue, Stall& stall, std::unique_lock<BiasedLock>& guard) {
    if (queue.is_running_ || queue.first_ == nullptr || queue.task_.can_resume()) return false;
    queue.is_running_ = true;
    guard.unlock();
    queue.task_.explain(stall);
    stall.subject.reset();  // a PE that waits for something else may have started it all the same
    stall.what += formatted(" in %s", queue.task_.call().name);
    guard.lock();
    queue.is_running_ = false;
    return true;
}

bool Background::is_stuck() {
    std::unique_lock guard(lock_);
    if (std::exchange(steps_at_report_, steps_) != steps_) return false;
    for (size_t index = 0; index < busy_.size(); index++) {
        Stall stall;
        if (!explain(*busy_[index], stall, guard) || !stall.needs_program) return false;
    }
    return true;
}

void Background::set_timer(uint64_t delay) {
    const itimerspec time{{}, to_timespec(delay)};
    timerfd_settime(timer_.get(), 0, &time, nullptr);
    timer_is_set_ = true;
}

void Background::on_timer() {
    uint64_t expiries = 0;
    if (read(timer_.get(), &expiries, sizeof expiries) <= 0) return;
    std::unique_lock guard(lock_);
    if (busy_.empty() || attendants_ != 0) {
        delay_ = std::min(2 * delay_, longest_delay_while_attended);
    } else {
        delay_ = shortest_delay;
        guard.unlock();
        poll_network();
        if (advance()) wake_sleepers();
        guard.lock();
    }
    const uint64_t time = now();
    if (std::exchange(steps_at_timer_, steps_) != steps_) stepped_at_ = time;
    timer_is_set_ = false;
    if (!busy_.empty()) set_timer(std::clamp((time - stepped_at_) / 4, delay_, longest_delay));
}

}  // namespace quietus::spml
