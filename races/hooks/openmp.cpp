#include "races/hooks/openmp.h"

#include "races/hooks/reuse.h"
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
[[gnu::tls_model("initial-exec")]] constinit thread_local unsigned regions_entered = 0;
[[gnu::tls_model("initial-exec")]] constinit thread_local bool knows_its_number = false;
[[gnu::tls_model("initial-exec")]] constinit thread_local const char* top_of_stack = nullptr;

// The frames from which the last outermost region began. Their variables are shared by its threads.
constinit SpinLock shared_frames_lock;
constinit std::span<const char> shared_frames;

void note_shared_frames() {
    if (top_of_stack == nullptr) top_of_stack = std::to_address(own_stack().end());
    const auto* frame = static_cast<const char*>(__builtin_frame_address(0));
    const std::lock_guard guard(shared_frames_lock);
    shared_frames = {frame, std::max(frame, top_of_stack)};
}

}  // namespace

void fork(uintptr_t caller) {
    if (regions_entered == 0) note_shared_frames();
    release_object(&events.forked, "the parallel region", caller);
}

void join() {
    acquire_object(&events.joined);
    await_tasks();
}

unsigned begin_member() {
    acquire_object(&events.forked);
    if (const Entry thread; thread) thread->renew_credits();
    if (regions_entered++ == 0) knows_its_number = false;
    return std::exchange(barriers_passed, 0);
}

void end_member(unsigned outer) {
    barriers_passed = outer;
    regions_entered--;
    release_object(&events.joined, "the end of a parallel region", 0);
}

void reach_barrier(uintptr_t caller) {
    release_object(&events.barriers[barriers_passed % 2], "OpenMP's barrier", caller);
}

void follow_arrivals() { acquire_object(&events.barriers[barriers_passed % 2]); }

void leave_barrier() {
    acquire_object(&events.barriers[barriers_passed++ % 2]);
    await_tasks();
}

void take_section(bool has_one) {
    const Entry thread;
    if (!thread || regions_entered != 1) return;
    if (!has_one || knows_its_number || !has_threads) return thread->end_sections();
    const std::lock_guard guard(shared_frames_lock);
    thread->begin_section(shared_frames);
}

void note_thread_number_is_known() { knows_its_number = true; }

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
