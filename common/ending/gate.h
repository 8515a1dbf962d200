// Keeps the program's other threads out of the library while it is torn down, and afterwards. A thread that finds the
// gate closed is parked: it sleeps until the process ends.
#pragma once

#include <atomic>

#include "common/threads/current_call.h"

namespace quietus {

// Goes up at each closing and opening, so that a thread which slept through a teardown and the next init still notices.
// Even means open.
inline constinit std::atomic<unsigned> gate_count{0};

inline bool gate_is_closed() { return (gate_count.load(std::memory_order_acquire) & 1) != 0; }

// The caller holds no lock.
[[noreturn]] void park();

// Only the transitions in ending.cpp call these three.
void close_gate();
void open_gate();
// From now on, a thread that stays parked is holding the process up.
void note_teardown_complete();

}  // namespace quietus
