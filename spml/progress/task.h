// A stack on which blocking code runs. Where that code would wait, the task is suspended, and its thread does other
// work.
#pragma once

#include <array>

#include "common/system/cpu.h"
#include "spml/progress/scheduler.h"
#include "spml/progress/stack.h"

namespace quietus::spml {

class Task;

// What a task is working for: a loop, or an operation in the background.
class TaskOwner {
public:
    // Runs on the task's stack. Returns the task that the thread goes on with.
    virtual Task& run(Task& task) = 0;
    // Returns once the condition has held. With none, it only lets others run.
    virtual void suspend(Task& task, const Condition* condition) = 0;

protected:
    ~TaskOwner() = default;
};

// A task may go on in another thread. Its code must then not use a thread-local variable both before and after a wait,
// as a Call does: the compiler may keep the first thread's address.
class alignas(cache_line) Task {
public:
    // Stands for the stack of the caller.
    Task() = default;
    // A switch to an idle task calls its owner's `run`. When that returns, the task is idle again.
    explicit Task(Stack stack);
    // The objects on its stack are abandoned.
    ~Task();
    Task(const Task&) = delete;
    Task& operator=(const Task&) = delete;

    const Stack& stack() const { return stack_; }
    // Takes along all the state that goes with a stack: the current call, the task, the callback and the exceptions.
    void switch_to(Task& next);
    // The tops of thousands of stacks fit neither in the first cache nor in the TLB. GCC would drop a call that does
    // nothing but prefetch.
    [[gnu::always_inline]] void prefetch_frames(size_t lines) const {
#pragma GCC unroll 8
        for (size_t line = 0; line < lines; line++)
            __builtin_prefetch(static_cast<char*>(registers_) + line * cache_line);
    }

    TaskOwner* owner = nullptr;
    Task* follower = nullptr;  // in the scheduler, or in the pool
    // Where a small get arrives. It reaches its destination when the task has resumed.
    std::array<char, 16> fetched{};

private:
    struct State;
    [[noreturn]] static void enter(void* switch_made) noexcept;
    static void arrive(const State& own, void* switch_made);

    void* registers_ = nullptr;
    Stack stack_;
    SanitizerFiber fiber_;
};

}  // namespace quietus::spml
