// The waiting policy: spin briefly, then yield, and at last sleep for short periods.
#pragma once

#include <cstdint>

namespace quietus {

class Backoff {
public:
    explicit Backoff(unsigned spins) : spins_(spins) {}

    void restart() {
        polls_ = 0;
        idle_since_ = 0;
    }
    // `bell_seen` is what sleeper_bell() gave before the caller last looked. Returns whether it slept.
    bool pause(uint32_t bell_seen);

private:
    unsigned spins_;
    unsigned polls_ = 0;
    uint64_t idle_since_ = 0;
};

// A counter that Backoff sleeps on. A thread that has done work which another thread of this process may be waiting for
// calls wake_sleepers, which raises it and ends those sleeps early.
uint32_t sleeper_bell();
void wake_sleepers();

}  // namespace quietus
