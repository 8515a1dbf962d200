#include "spml/task.h"

#include <cxxabi.h>

#include <boost/context/detail/fcontext.hpp>
#include <cstring>

namespace quietus::spml {
namespace {

namespace fcontext = boost::context::detail;

// Asking the C++ runtime each time would take a good part of a switch.
void* exceptions_of_this_thread() {
    [[gnu::tls_model("initial-exec")]] static constinit thread_local void* record = nullptr;
    if (record == nullptr) [[unlikely]] {
        record = abi::__cxa_get_globals();
    }
    return record;
}

}  // namespace

// What runs first on the stack that has been switched to. The transfer names the task that was left.
struct TaskEntry {
    [[gnu::tls_model("initial-exec")]] static inline constinit thread_local Task* entered = nullptr;

    static fcontext::transfer_t arrive(fcontext::transfer_t transfer) {
        Task& previous = *static_cast<Task*>(transfer.data);
        previous.registers_ = transfer.fctx;
        entered->fiber_.arrive_from(previous.fiber_);
        return transfer;
    }

    [[noreturn]] static void run(fcontext::transfer_t transfer) noexcept {
        Task& task = *entered;
        arrive(transfer);
        for (;;) {
            task.function_(task.argument_);
            task.function_ = nullptr;
            task.switch_to(*task.resumer_);
        }
    }
};

Task::Task(size_t stack_size) : stack_(stack_size) {
    if (stack_) fiber_.create(stack_);
}

Task::~Task() {
    if (stack_) fiber_.destroy();
}

void Task::start(Function function, void* argument) {
    function_ = function;
    argument_ = argument;
    saved_ = {this_thread.call, this_thread.alias, this, {}};
    add_part(-1);
}

void Task::resume() {
    Task caller;
    resumer_ = &caller;
    caller.switch_to(*this);
    if (function_ == nullptr) finish_part();
}

void Task::suspend(const Condition* condition) {
    condition_ = condition;
    switch_to(*resumer_);
}

// Not inlined, so that the thread-local variables are found anew each time.
[[gnu::noinline]] void Task::switch_to(Task& next) {
    ThreadState& thread = this_thread;
    saved_.call = std::exchange(thread.call, next.saved_.call);
    saved_.alias = std::exchange(thread.alias, next.saved_.alias);
    saved_.task = std::exchange(thread.task, next.saved_.task);
    void* exceptions = exceptions_of_this_thread();
    std::memcpy(&saved_.exceptions, exceptions, sizeof(Exceptions));
    std::memcpy(exceptions, &next.saved_.exceptions, sizeof(Exceptions));

    TaskEntry::entered = &next;
    void* const registers = next.registers_;
    if (registers == nullptr) [[unlikely]] {
        void* const fresh = fcontext::make_fcontext(next.stack_.top(), next.stack_.size(), TaskEntry::run);
        fiber_.leave_for(next.fiber_);
        fcontext::jump_fcontext(fresh, this);
        return;
    }
    fiber_.leave_for(next.fiber_);
    // Unlike a jump, this ends with a return, so the processor goes on predicting the returns that follow.
    fcontext::ontop_fcontext(registers, this, TaskEntry::arrive);
}

}  // namespace quietus::spml
