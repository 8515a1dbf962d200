#include "spml/background.h"

#include <cerrno>
#include <cstring>
#include <mutex>

#include "common/ending/failure.h"
#include "common/output/message.h"
#include "spml/progress/stress.h"
#include "spml/progress/task_pool.h"

namespace quietus::spml {
namespace {

// Enough for UCX, and for finding a source line for a message. Only the library's own code runs on these stacks, so
// they need no guard, and the kernel merges any number of them into a few mappings.
constexpr size_t background_stack_size = 512 * kibibyte;

}  // namespace

// A handler that calls exit leaves its drain in the middle of an operation.
Background::Operation::~Operation() {
    if (task_ != nullptr) task_pool::discard(*task_);
}

Task& Background::Operation::run(Task& /*task*/) {
    this_thread.call = site_;
    run();
    condition_ = nullptr;
    return *resumer_;
}

void Background::Operation::suspend(Task& task, const Condition* condition) {
    condition_ = condition;
    task.switch_to(*resumer_);
}

// Goes on until it has to wait, or has ended.
void Background::Operation::step() {
    const StartersArithmetic::Use arithmetic(floating_point);
    if (!std::exchange(has_begun_, true)) {
        if ((condition_ = begin()) != nullptr && !condition_->done()) return;
        if (condition_ == nullptr) {
            task_ = task_pool::take(background_stack_size, Stack::Guard::no, task_pool::Need::essential);
            if (task_ == nullptr) fail("no room for the stack of a non-blocking operation: %s", strerror(errno));
            task_->owner = this;
        }
    }
    if (task_ == nullptr) {
        const Site outer = std::exchange(this_thread.call, site_);
        run();
        this_thread.call = outer;
        condition_ = nullptr;
        return;
    }
    Task caller;
    resumer_ = &caller;
    caller.switch_to(*task_);
    if (condition_ == nullptr) task_pool::give_back(*std::exchange(task_, nullptr));
}

void Background::start(Queue& queue, Operation& operation) {
    operation.add_part(-1);
    operation.site_ = this_thread.call;
    operation.queue_ = &queue;
    operation.next_ = nullptr;
    operation.has_begun_ = false;
    const StartersArithmetic::InOwnCall starter(operation.floating_point);
    const std::lock_guard guard(lock_);
    if (!std::exchange(is_listed_, true)) engine.add(*this);
    under_way_.store(under_way_ + 1, std::memory_order_relaxed);
    const bool is_first = queue.first_ == nullptr;
    (is_first ? queue.first_ : queue.last_->next_) = &operation;
    queue.last_ = &operation;
    if (is_first) resume(operation);
    if (under_way_ != 0 && !deadline.covers_new_work()) engine.set(deadline, now());
}

void Background::resume(Operation& operation) {
    lock_.unlock();
    delay_if_stressed();
    operation.step();
    lock_.lock();
    steps_++;
    if (operation.condition_ != nullptr) return scheduler_.add_waiter(operation, operation.condition_);
    if ((operation.queue_->first_ = operation.next_) != nullptr) scheduler_.add_ready(*operation.next_);
    under_way_.store(under_way_ - 1, std::memory_order_relaxed);
    operation.finish_part();
}

bool Background::poll() {
    if (under_way_.load(std::memory_order_relaxed) == 0) return false;
    const std::unique_lock guard(lock_, std::try_to_lock);
    if (!guard || !scheduler_.test_conditions()) return false;
    while (Operation* operation = scheduler_.take_ready()) resume(*operation);
    return true;
}

bool Background::has_work() {
    const std::unique_lock guard(lock_, std::try_to_lock);
    return !guard || under_way_ != 0;
}

void Background::await(Operation& operation) {
    const StartersArithmetic::InOwnCall waiter(operation.floating_point);
    // An iteration lets the others run instead.
    for (unsigned spins = this_thread.task == nullptr ? wait_policy.inline_spins / 8 : 0; spins != 0; spins--) {
        if (operation.test()) return;
        poll();
    }
    wait(
        Switch::allowed, [&] { return operation.test(); }, [&](Stall& stall) { explain(operation, stall); });
}

void Background::await_all(Queue& queue) {
    const auto is_empty = [&] {
        const std::lock_guard guard(lock_);
        return queue.first_ == nullptr;
    };
    wait(Switch::allowed, is_empty, [&](Stall& stall) { explain(&queue, stall); });
}

void Background::explain(const Queue* queue, Stall& stall) {
    stall.what = "for a non-blocking collective that is under way";
    const std::lock_guard guard(lock_);
    for (const auto& [waiter, condition] : scheduler_.waiting()) {
        if (waiter->queue_ != queue) continue;
        condition->explain(stall);
        if (waiter->site_.name == this_thread.call.name) continue;
        stall.subject.reset();  // a PE that is blocked elsewhere may still have started it, so is not missing
        stall.what += formatted(" in %s", waiter->site_.name);
    }
}

bool Background::is_stuck() {
    const std::lock_guard guard(lock_);
    if (std::exchange(steps_at_report_, steps_) != steps_ || scheduler_.test_conditions()) return false;
    size_t stuck = 0;
    for (const auto& [waiter, condition] : scheduler_.waiting()) {
        Stall stall;
        condition->explain(stall);
        for (const Operation* queued = waiter; queued != nullptr && stall.needs_program; queued = queued->next_)
            stuck++;
    }
    return stuck == under_way_;
}

}  // namespace quietus::spml
