// Keeps the program's other threads out of the library while it is torn down, and afterwards.
#pragma once

#include <atomic>

#include "common/current_call.h"

namespace quietus {

// It counts, so that a thread which slept through a teardown and the next init still notices. Even means open.
inline constinit std::atomic<unsigned> gate_count{0};

inline bool gate_is_closed() { return (gate_count.load(std::memory_order_acquire) & 1) != 0; }
void close_gate();
void open_gate();

// From now on, a thread that stays parked is holding the process up.
void note_teardown_complete();

// The caller holds no lock.
[[noreturn]] void park();

}  // namespace quietus
