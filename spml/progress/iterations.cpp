#include "spml/iterations.h"

#include "common/output/message.h"
#include "spml/progress/task_pool.h"

namespace quietus::spml {
namespace {

// Enough that the system calls of a round trip are a small part of the time, while the stacks stay in the cache.
constexpr size_t most_under_way = 2048;
// A loop gets this many even when other loops have spent the pool's budget.
constexpr size_t fewest_under_way = 64;
constexpr const char* an_iteration = "an iteration of shmemx_forall";

}  // namespace

// exit destroys its thread's thread_local objects before it runs any exit handler. If an iteration has called exit,
// this abandons the loop, so that those handlers never return to its other iterations.
struct Iterations::ThreadEnd {
    ThreadEnd() = default;
    ThreadEnd(const ThreadEnd&) = delete;
    ThreadEnd& operator=(const ThreadEnd&) = delete;
    ~ThreadEnd() {
        release_for_this_thread();
        if (std::exchange(running_, nullptr) == nullptr) return;
        abandoned = std::exchange(made_, nullptr);
        this_thread.task = nullptr;
        this_thread.callback = nullptr;
    }

    static inline constinit std::atomic<Iterations*> abandoned{nullptr};  // so that it is not taken for a leak
};

Iterations::Iterations()
    : overflow_watch_([] { return running_ != nullptr ? &running_->current_->stack() : nullptr; }) {
    caller_.owner = this;
}

[[gnu::noinline]] Iterations& Iterations::make() {
    static thread_local const ThreadEnd end;
    return *(made_ = new Iterations);
}

void Iterations::release_for_this_thread() {
    if (made_ != nullptr && made_->count_ == 0) delete std::exchange(made_, nullptr);
}

size_t* Iterations::begin(size_t count, Body body, void* argument, size_t stack_size) {
    // ThreadSanitizer keeps as much for a stack as for a thread.
    most_tasks_ = __tsan_create_fiber != nullptr ? fewest_under_way : most_under_way - 1;
    next_ = 0, count_ = count, body_ = body, argument_ = argument, stack_size_ = stack_size;
    running_ = this;
    outer_call_ = std::exchange(this_thread.call, {});
    this_thread.task = &caller_;
    this_thread.callback = an_iteration;
    return &next_;
}

void Iterations::finish() {
    // If not even one stack could be made, the remaining iterations run on the caller's.
    for (go_on(caller_); next_ < count_; go_on(caller_)) run_iterations();
    if (finished_ != nullptr) task_pool::give_back(*std::exchange(finished_, nullptr));
    if (std::exchange(has_fetched_, false)) batches_ = {};
    count_ = 0;
    deferred_ = nullptr;
    running_ = nullptr;
    this_thread.call = outer_call_;
    this_thread.task = nullptr;
    this_thread.callback = nullptr;
}

bool Iterations::is_in_iteration() { return this_thread.callback == an_iteration; }

void Iterations::run_iterations() noexcept {
    while (has_work_to_start()) {
        deferred_ != nullptr ? std::exchange(deferred_, nullptr)() : body_(next_++, argument_);
    }
}

Task& Iterations::run(Task& task) {
    this_thread.call = this_thread.alias = {};
    this_thread.callback = an_iteration;
    run_iterations();
    tasks_--;
    // This stack is still in use, so it goes back when the next one is finished.
    if (finished_ != nullptr) task_pool::give_back(*finished_);
    finished_ = &task;
    return *(current_ = &choose_next());
}

[[gnu::always_inline]] inline Task& Iterations::choose_next() {
    for (;; await_any()) {
        if (Task* task = scheduler_.take_ready()) {
            if (const Task* later = scheduler_.ready(2)) later->prefetch_frames(5);
            if (const Task* later = scheduler_.ready(8)) later->prefetch_frames(1);
            __builtin_prefetch(scheduler_.ready(16));
            return *task;
        }
        if (Task* task = wants_task() ? add_task() : nullptr) return *task;
        if (scheduler_.is_empty()) return caller_;
    }
}

[[gnu::always_inline]] inline void Iterations::go_on(Task& from) {
    if (from.stack() && !from.stack().holds(__builtin_frame_address(0))) fail_on_overflow(from.stack());
    current_ = &choose_next();
    if (current_ != &from) from.switch_to(*current_);
}

bool Iterations::wants_task() const {
    return has_work_to_start() && tasks_ < most_tasks_ && (tasks_ < fewest_under_way || task_pool::has_room());
}

[[gnu::noinline]] Task* Iterations::add_task() {
    const auto need = tasks_ < fewest_under_way ? task_pool::Need::essential : task_pool::Need::optional;
    Task* task = task_pool::take(stack_size_, Stack::Guard::yes, need);
    if (task == nullptr) {
        if (need == task_pool::Need::essential || task_pool::has_room()) most_tasks_ = tasks_;  // no memory is left
        return nullptr;
    }
    tasks_++;
    task->owner = this;
    return task;
}

void Iterations::suspend(Task& task, const Condition* condition) {
    if (this_thread.closes_gate) [[unlikely]] {  // this iteration is ending the job
        if (condition != nullptr) wait(Switch::never, condition->done, condition->explain);
        return;
    }
    any_yielded_ |= condition == nullptr;
    scheduler_.add_waiter(task, condition);
    go_on(task);
}

// The first iteration to wait for a batch gives the scheduler a condition, and the later ones follow it. That first one
// is still waiting, since the batch was open when this iteration added to it.
void Iterations::await_batch(const std::atomic<uint64_t>& completed, uint64_t batch, int pe) {
    Task& task = *current_;
    AwaitedBatch& known = batches_[pe % batches_.size()];
    if (known.completed != &completed || known.number != batch || this_thread.closes_gate) [[unlikely]] {
        return await_batch_first(known, {&completed, batch, &task}, pe);
    }
    std::exchange(known.last, &task)->follower = &task;
    go_on(task);
}

[[gnu::noinline]] void Iterations::await_batch_first(AwaitedBatch& entry, AwaitedBatch batch, int pe) {
    entry = batch;
    has_fetched_ = true;
    wait_for_peer(Switch::allowed, pe,
                  [&] { return batch.completed->load(std::memory_order_acquire) >= batch.number; });
}

[[gnu::noinline]] void Iterations::await_any() {
    const Site call = this_thread.call;
    const Site own = call.name != nullptr ? call : Site{"shmemx_forall", outer_call_.caller};
    this_thread.call = own;
    if (std::exchange(any_yielded_, false)) {
        yield(Switch::never);
        scheduler_.test_conditions();
    } else {
        wait(
            Switch::never, [this] { return scheduler_.test_conditions() || wants_task(); },
            [this](Stall& stall) { explain(stall); });
    }
    this_thread.call = call;
}

// The report names one iteration. First choice is one whose wait will end by itself, as the loop is then not stuck;
// second, one that waits for a lock, which the report can trace to another PE.
void Iterations::explain(Stall& stall) {
    const auto weight = [](const Stall& of) { return !of.needs_program ? 3 : of.subject.has_value() ? 2 : 1; };
    int heaviest = 0;
    size_t waiting = 0;
    for (const auto& [first, condition] : scheduler_.waiting()) {
        for (const Task* task = first; task != nullptr; task = task->follower) waiting++;
        Stall own;
        condition->explain(own);
        if (weight(own) <= heaviest) continue;
        heaviest = weight(own);
        stall = std::move(own);
        this_thread.call = condition->call;
    }
    stall.what += formatted(", in shmemx_forall (%zu waiting, %zu not started)", waiting, count_ - next_);
}

}  // namespace quietus::spml
