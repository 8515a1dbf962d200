// Turns the fault of an iteration that has run out of stack into an error message. Other faults go where they went
// before.
#pragma once

#include <csignal>

#include "spml/progress/stack.h"

namespace quietus::spml {

// An empty stack stands for the thread's own.
[[noreturn, gnu::cold]] void fail_on_overflow(const Stack& stack);

// Watches the thread that makes it.
class OverflowWatch {
public:
    // Gives the stack of the iteration that this thread is in, if any. It is called from the signal handler.
    using CurrentStack = const Stack* (*)();

    explicit OverflowWatch(CurrentStack current);
    ~OverflowWatch();
    OverflowWatch(const OverflowWatch&) = delete;
    OverflowWatch& operator=(const OverflowWatch&) = delete;

private:
    static void on_fault(int signal, siginfo_t* info, void* context);

    CurrentStack current_;
    uintptr_t thread_stack_bottom_ = 0;
    Stack signal_stack_;
    stack_t earlier_signal_stack_{};
};

}  // namespace quietus::spml
