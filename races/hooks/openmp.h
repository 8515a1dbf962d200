// The order that OpenMP gives, whichever runtime tells of it. Each kind of event has one clock for the process.
#pragma once

#include <cstdint>

namespace quietus::races::openmp {

void fork(uintptr_t caller);
void join();
// A thread's part of a parallel region. Ending takes what beginning returned.
unsigned begin_member();
void end_member(unsigned outer);
void reach_barrier(uintptr_t caller);
// Inside a barrier, the runtime may have this thread combine the reduction variables of those that have reached it.
void follow_arrivals();
void leave_barrier();

// The thread has been given its next section, or has been told that none is left.
void take_section(bool has_one);
// What the thread does may depend on its number for the rest of the region, so its sections may rely on running on it.
void note_thread_number_is_known();

void create_task(bool has_dependences, uintptr_t caller);
void begin_task();
void end_task();
void await_tasks();

}  // namespace quietus::races::openmp
