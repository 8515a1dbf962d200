#include "races/hooks/openmp.h"

#include "races/thread.h"

namespace quietus::races::openmp {
namespace {

// Only their addresses matter. A thread can reach the next barrier while another is leaving this one.
struct Events {
    char forked, joined, task_created, task_ended;
    std::array<char, 2> barriers;
};
constinit Events events{};
constinit std::atomic<bool> tasks_have_dependences{false};
[[gnu::tls_model("initial-exec")]] constinit thread_local unsigned barriers_passed = 0;

}  // namespace

void fork(uintptr_t caller) { release_object(&events.forked, "the parallel region", caller); }

void join() {
    acquire_object(&events.joined);
    await_tasks();
}

unsigned begin_member() {
    acquire_object(&events.forked);
    return std::exchange(barriers_passed, 0);
}

void end_member(unsigned outer) {
    barriers_passed = outer;
    release_object(&events.joined, "the end of a parallel region", 0);
}

void reach_barrier(uintptr_t caller) {
    release_object(&events.barriers[barriers_passed % 2], "OpenMP's barrier", caller);
}

void leave_barrier() {
    acquire_object(&events.barriers[barriers_passed++ % 2]);
    await_tasks();
}

void create_task(bool has_dependences, uintptr_t caller) {
    if (has_dependences) tasks_have_dependences = true;
    release_object(&events.task_created, "the creation of a task", caller);
}

void begin_task() {
    acquire_object(&events.task_created);
    if (tasks_have_dependences) await_tasks();
}

void end_task() { release_object(&events.task_ended, "the end of a task", 0); }
void await_tasks() { acquire_object(&events.task_ended); }

}  // namespace quietus::races::openmp
