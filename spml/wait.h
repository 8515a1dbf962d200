// The one wait loop. It drives UCX, backs off, reports long waits, and parks its thread when the PE is torn down.
#pragma once

#include <any>
#include <atomic>
#include <cstdint>
#include <string>

#include "common/base/function_ref.h"
#include "common/threads/current_call.h"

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

class Pollable {
public:
    virtual void send_open_batches() = 0;
    // Returns whether it did any work.
    virtual bool poll() = 0;

protected:
    ~Pollable() = default;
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
    Pollable* network = nullptr;
    StallObserver* observer = nullptr;
};
inline constinit WaitPolicy wait_policy;

// Operations that go on by themselves, and that every wait helps along. Null while there are none.
class BackgroundWork {
public:
    // Returns whether it did any work.
    virtual bool advance() = 0;
    // Whether none has advanced since the last call, and each needs the program of some PE to go on.
    virtual bool is_stuck() = 0;

protected:
    ~BackgroundWork() = default;
};
inline constinit std::atomic<BackgroundWork*> background_work{nullptr};

// Remote calls that have yet to join a batch or an inbox. Null in a program that makes none.
class UnsentCalls {
public:
    virtual void send() = 0;

protected:
    ~UnsentCalls() = default;
};
inline constinit std::atomic<UnsentCalls*> unsent_calls{nullptr};

// The caller holds no lock. Inside a task, this and every other wait suspends the task instead.
void wait(FunctionRef<bool()> done, FunctionRef<void(Stall&)> explain);

// For neighbours that answer within a few cache misses.
template <class Done, class Explain>
[[gnu::always_inline]] inline void spin_then_wait(const Done& done, const Explain& explain) {
    for (unsigned spins = wait_policy.inline_spins; spins != 0; spins--) {
        if (done()) return;
    }
    wait(done, explain);
}

// Waits for something that `pe` does whether or not its program calls the library.
void wait_for_peer(int pe, FunctionRef<bool()> done);

// Returns false after `limit`.
bool wait_at_most(uint64_t limit, FunctionRef<bool()> done);

// Waits and tests do this even when they need not wait: another PE may be waiting for what is batched. A task leaves
// it to its owner.
inline void send_open_batches() {
    if (this_thread.task != nullptr) return;
    if (UnsentCalls* calls = unsent_calls.load(std::memory_order_acquire)) calls->send();
    if (wait_policy.network != nullptr) wait_policy.network->send_open_batches();
}
// Returns whether it did any work.
bool poll_network();
// One turn of the loop, for a test that came out false.
void poll_once();

}  // namespace quietus::spml
