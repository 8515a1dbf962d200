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
void leave_barrier();

void create_task(bool has_dependences, uintptr_t caller);
void begin_task();
void end_task();
void await_tasks();

}  // namespace quietus::races::openmp
