// The one wait loop. It polls the engine, backs off, reports long waits, and parks its thread when the PE is torn down.
#pragma once

#include <any>
#include <cstdint>
#include <string>

#include "common/base/function_ref.h"
#include "common/threads/current_call.h"
#include "spml/request.h"

namespace quietus::spml {

// What a wait that has lasted says about itself.
struct Stall {
    std::string what;  // such as "for PE 3"
    int peer = -1;     // a PE that must be reachable for the wait to end
    // The wait can end only through something that the program, on some PE, has yet to do.
    bool needs_program = false;
    // Only the layer above looks into this. It relates the waits of different PEs.
    std::any subject;
};

class StallObserver {
public:
    // Called a few times a second, each time after the condition was found false once more.
    virtual void stalled(const Stall& stall) = 0;
    virtual void resumed() = 0;

protected:
    ~StallObserver() = default;
};

struct WaitPolicy {
    unsigned inline_spins = 0;  // for callers that spin on memory themselves before they wait
    unsigned spins = 0;
    bool timed = false;
    bool forces_switches = false;  // so that a program that depends on not being switched fails on one host too
    StallObserver* observer = nullptr;
};
inline constinit WaitPolicy wait_policy;

// The caller holds no lock. While a task is suspended, `done` is called on other stacks.
void wait(Switch others, FunctionRef<bool()> done, FunctionRef<void(Stall&)> explain);

// For neighbours that answer within a few cache misses.
template <class Done, class Explain>
[[gnu::always_inline]] inline void spin_then_wait(Switch others, const Done& done, const Explain& explain) {
    for (unsigned spins = this_thread.task == nullptr ? wait_policy.inline_spins : 0; spins != 0; spins--) {
        if (done()) return;
    }
    wait(others, done, explain);
}

// Waits for something that `pe` does whether or not its program calls the library.
void wait_for_peer(Switch others, int pe, FunctionRef<bool()> done);

// Returns false after `limit`.
bool wait_at_most(uint64_t limit, FunctionRef<bool()> done);

// Sends what has been gathered. Waits and tests do this even when they need not wait, as another PE may be waiting for
// it. An iteration leaves it to its loop.
void flush_sources();
// One turn of the wait loop. Returns whether it did any work.
bool make_progress();
// For a test that has found nothing: lets other tasks, or else the engine and other processes, run.
void yield(Switch others);

// Every routine that may switch calls this, at a point where none of its buffers is in use.
[[gnu::always_inline]] inline void switch_if_forced() {
    if (wait_policy.forces_switches && this_thread.task != nullptr) [[unlikely]] {
        yield(Switch::allowed);
    }
}

}  // namespace quietus::spml
