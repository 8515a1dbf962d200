// A thread's loop whose iterations wait side by side. Each that waits keeps its stack, and hands the thread straight to
// one that is ready, or to a new one. When there is none, the thread waits for them all, which sends their batches.
#pragma once

#include <functional>

#include "spml/progress/stack_overflow.h"
#include "spml/progress/task.h"

namespace quietus::spml {

class Iterations final : TaskOwner {
public:
    using Body = void (*)(size_t i, void* argument);

    static Iterations& of_this_thread() { return made_ != nullptr ? *made_ : make(); }
    // Null unless this thread is in a loop.
    static Iterations* running() { return running_; }
    static void release_for_this_thread();

    // Returns the number of the next iteration. Before it calls `finish`, the caller may run iterations itself.
    size_t* begin(size_t count, Body body, void* argument, size_t stack_size);
    // Returns when all have returned.
    void finish();
    // No further iteration starts.
    void stop() { next_ = count_; }
    // Whether the thread is in an iteration, and not in a handler that runs inside one.
    static bool is_in_iteration();

    // Suspends the current iteration, which has just added to the open batch number `batch` for `pe`, until the count
    // of `completed` batches reaches that number.
    void await_batch(const std::atomic<uint64_t>& completed, uint64_t batch, int pe);
    bool has_others_under_way() const { return !scheduler_.is_empty(); }
    // Runs `work` as if it were the next iteration to start. It replaces work that has not begun.
    void defer(std::function<void()> work) { deferred_ = std::move(work); }

    // While it lives, no further iteration starts.
    class Hold {
    public:
        explicit Hold(Iterations* loop) : loop_(loop) { count(1); }
        ~Hold() { count(-1); }

    private:
        void count(int change) const {
            if (loop_ != nullptr) loop_->holds_ += change;
        }
        Iterations* loop_;
    };

private:
    struct AwaitedBatch {
        const std::atomic<uint64_t>* completed;
        uint64_t number;
        Task* last;  // of those that wait for it
    };
    struct ThreadEnd;

    Iterations();
    static Iterations& make();
    Task& run(Task& task) override;
    void suspend(Task& task, const Condition* condition) override;
    void run_iterations() noexcept;
    void go_on(Task& from);
    Task& choose_next();
    bool has_work_to_start() const { return holds_ == 0 && (next_ < count_ || deferred_ != nullptr); }
    bool wants_task() const;
    Task* add_task();
    void await_batch_first(AwaitedBatch& entry, AwaitedBatch batch, int pe);
    void await_any();
    void explain(Stall& stall);

    [[gnu::tls_model("initial-exec")]] static inline constinit thread_local Iterations* running_ = nullptr;
    [[gnu::tls_model("initial-exec")]] static inline constinit thread_local Iterations* made_ = nullptr;

    Task caller_;
    size_t next_ = 0;
    size_t count_ = 0;
    Body body_ = nullptr;
    void* argument_ = nullptr;
    Site outer_call_;
    std::function<void()> deferred_;
    int holds_ = 0;

    bool any_yielded_ = false;
    bool has_fetched_ = false;
    Scheduler<Task> scheduler_;
    Task* current_ = &caller_;
    Task* finished_ = nullptr;
    size_t tasks_ = 0;  // from the pool
    size_t most_tasks_ = 0;
    size_t stack_size_ = 0;
    std::array<AwaitedBatch, 256> batches_{};  // the newest for each PE, modulo the size
    OverflowWatch overflow_watch_;
};

}  // namespace quietus::spml
