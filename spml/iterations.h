// A thread's loop whose iterations wait side by side. Each that waits keeps its stack, and hands the thread straight to
// one that can go on, or to a new one. Batches leave when none is left.
#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "common/system/cpu.h"
#include "spml/progress/stack_overflow.h"
#include "spml/task.h"

namespace quietus::spml {

class Iterations {
public:
    using Body = void (*)(size_t i, void* argument);

    static Iterations& of_this_thread() { return made_ != nullptr ? *made_ : make(); }
    // Null unless this thread is inside an iteration.
    static Iterations* running() { return this_thread.callback != nullptr ? running_ : nullptr; }
    // Gives back this thread's stacks.
    static void release();

    // Returns the number of the next iteration. Before it calls `finish`, the caller may run iterations itself.
    size_t* begin(size_t count, Body body, void* argument, size_t stack_size);
    // Returns when all have returned.
    void finish();

    // Iterations queue here for a lock, so that the PE asks for it once at a time. One that has its turn keeps it.
    void await_turn(const void* lock, FunctionRef<void(Stall&)> explain);
    bool try_turn(const void* lock) { return turns_.try_emplace(lock, Turns{current_}).second; }
    void pass_turn(const void* lock);

private:
    // Runs one iteration after another.
    class alignas(cache_line) Strand final : public Task {
    public:
        Strand() = default;
        explicit Strand(size_t stack_size) : Task(stack_size) {}
        void suspend(const Condition* condition) override;
        using Task::switch_to;
    };
    struct Waiter {
        Strand* strand;
        const Request* request;  // if that is all it waits for
        const char* frame;

        bool can_resume() const { return request != nullptr ? request->test() : strand->can_resume(); }
    };
    struct Turn : Request {
        const Strand* strand = nullptr;
        Turn* next = nullptr;
    };
    struct Turns {
        const Strand* holder;
        Turn* first = nullptr;
        Turn* last = nullptr;
    };
    struct Owner;

    Iterations();
    static Iterations& make();
    Waiter& waiter(size_t position) { return waiters_[position % most_waiters]; }
    void run_remaining() noexcept;
    void hand_over(Strand& from);
    Strand& choose_next();
    Strand* idle_strand();
    void await_any();
    void explain(Stall& stall);

    // Enough that the system calls of a round trip are a small part of the time, while the stacks stay in the cache.
    static constexpr size_t most_waiters = 2048;
    [[gnu::tls_model("initial-exec")]] static inline constinit thread_local Iterations* running_ = nullptr;
    [[gnu::tls_model("initial-exec")]] static inline constinit thread_local Iterations* made_ = nullptr;

    size_t next_ = 0;
    size_t count_ = 0;
    Body body_ = nullptr;
    void* argument_ = nullptr;

    // A ring. Those before `unseen_end_` have not been looked at since the last poll.
    std::unique_ptr<Waiter[]> waiters_;
    size_t first_ = 0;
    size_t unseen_end_ = 0;
    size_t end_ = 0;
    bool any_yielded_ = false;

    Strand caller_;
    Strand* current_ = &caller_;
    Site outer_call_;
    size_t stack_size_ = 0;
    size_t most_strands_ = 0;
    std::vector<std::unique_ptr<Strand>> strands_;
    std::vector<Strand*> idle_;
    std::unordered_map<const void*, Turns> turns_;
    OverflowWatch overflow_watch_;
};

}  // namespace quietus::spml
