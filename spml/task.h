// A function on a stack of its own. Where it would wait, it is suspended, and its thread goes on with other work.
#pragma once

#include "common/threads/current_call.h"
#include "spml/progress/stack.h"
#include "spml/request.h"
#include "spml/wait.h"

namespace quietus::spml {

// As a request, it is done when its function has returned.
//
// Any thread may resume it, one at a time. A function that may be moved to another thread must not use a thread-local
// variable both before and after a wait, as a Call does: the compiler may keep the first thread's address.
class Task : public Request {
public:
    using Function = void (*)(void* argument);
    // What a suspended task waits for.
    struct Condition {
        FunctionRef<bool()> done;
        FunctionRef<void(Stall&)> explain;
        const Request* request = nullptr;  // if `done` only tests this
    };

    explicit Task(size_t stack_size);
    // The objects on the stack of a task that is not done are abandoned.
    virtual ~Task();

    // False, with errno set, if there was no room for it.
    bool has_stack() const { return static_cast<bool>(stack_); }
    const Stack& stack() const { return stack_; }

    // The next resume calls the function, within the library call that this thread is in now. A task that is done may
    // be started again, which is much cheaper than making a new one.
    void start(Function function, void* argument);
    // Whether what it waits for has happened. Only for a task that is started, and neither running nor done.
    bool can_resume() {
        if (condition_ != nullptr && condition_->done()) condition_ = nullptr;
        return condition_ == nullptr;
    }
    // After can_resume. Runs the task until it waits again or returns; its continuation may then destroy it.
    // A task does not send what it has batched, so its owner must poll the network or wait.
    void resume();

    // For the deadlock report, after can_resume has said no.
    void explain(Stall& stall) const { condition_->explain(stall); }
    Site call() const { return saved_.alias.name != nullptr ? saved_.alias : saved_.call; }

    // What the waits do inside a task. With no condition, it only lets others run.
    virtual void suspend(const Condition* condition);

protected:
    // For a scheduler whose tasks hand the thread straight to each other. This task stands for the calling stack.
    Task() = default;
    void wait_for(const Condition* condition) { condition_ = condition; }
    void switch_to(Task& next);

private:
    // The C++ runtime's record of the exceptions in flight, as the Itanium ABI lays it out.
    struct Exceptions {
        void* caught;
        unsigned uncaught;
    };
    // What belongs to a stack, but is kept in thread-local variables while that stack runs.
    struct Saved {
        Site call;
        Site alias;
        Task* task;
        Exceptions exceptions;
    };
    friend struct TaskEntry;

    void* registers_ = nullptr;  // null before it first runs
    const Condition* condition_ = nullptr;
    Saved saved_{};
    Stack stack_;

    // A switch does not touch these.
    Task* resumer_ = nullptr;
    Function function_ = nullptr;
    void* argument_ = nullptr;
    SanitizerFiber fiber_;
};

}  // namespace quietus::spml
