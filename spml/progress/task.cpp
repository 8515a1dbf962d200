#include "spml/progress/task.h"

#include <cxxabi.h>

#include "spml/progress/stack_switch.h"

namespace quietus::spml {

// The C++ runtime's record of the exceptions in flight, as the Itanium ABI lays it out.
struct Exceptions {
    void* caught;
    unsigned uncaught;
};

namespace {

// Asking the C++ runtime each time would take a good part of a switch.
void* exceptions_of_this_thread() {
    [[gnu::tls_model("initial-exec")]] static constinit thread_local void* record = nullptr;
    if (record == nullptr) [[unlikely]] {
        record = abi::__cxa_get_globals();
    }
    return record;
}

struct SwitchMade {
    Task* from;
    Task* to;
};

}  // namespace

// What a suspended task keeps on its own stack, and puts back into the thread when it resumes.
struct Task::State {
    Site call;
    Site alias;
    Task* task;
    const char* callback;
    Exceptions exceptions;
};

Task::Task(Stack stack) : registers_(prepare_stack(stack, enter)), stack_(std::move(stack)) { fiber_.create(stack_); }

Task::~Task() {
    if (stack_) fiber_.destroy();
}

void Task::enter(void* switch_made) noexcept {
    Task& task = *static_cast<SwitchMade*>(switch_made)->to;
    arrive({{}, {}, &task, nullptr, {}}, switch_made);
    for (;;) task.switch_to(task.owner->run(task));
}

// Neither of these is inlined, so that each finds the thread-local variables anew.
[[gnu::noinline]] void Task::switch_to(Task& next) {
    const ThreadState& thread = this_thread;
    const State own{thread.call, thread.alias, thread.task, thread.callback,
                    load_bytes<Exceptions>(exceptions_of_this_thread())};
    SwitchMade made{this, &next};
    fiber_.leave_for(next.fiber_);
    arrive(own, quietus_switch_stack(&registers_, next.registers_, &made));
}

[[gnu::noinline]] void Task::arrive(const State& own, void* switch_made) {
    const SwitchMade& made = *static_cast<SwitchMade*>(switch_made);
    made.to->fiber_.arrive_from(made.from->fiber_);
    ThreadState& thread = this_thread;
    thread.call = own.call, thread.alias = own.alias, thread.task = own.task, thread.callback = own.callback;
    store_bytes(exceptions_of_this_thread(), own.exceptions);
}

}  // namespace quietus::spml
