// A lock for short sections. It works between processes, and costs one atomic instruction when free.
#pragma once

#include <sched.h>

#include <atomic>

#include "common/system/cpu.h"

namespace quietus {

class SpinLock {
public:
    bool try_lock() {
        return !held_.load(std::memory_order_relaxed) && !held_.exchange(true, std::memory_order_acquire);
    }
    void lock() {
        if (held_.exchange(true, std::memory_order_acquire)) [[unlikely]] {
            lock_contended();
        }
    }
    void unlock() { held_.store(false, std::memory_order_release); }

private:
    [[gnu::noinline]] void lock_contended() {
        constexpr unsigned spins = 32;  // then yield: the holder may be waiting for this very core
        for (unsigned tries = 0; !try_lock(); tries++) {
            if (tries < spins) {
                cpu_relax();
            } else {
                sched_yield();
            }
        }
    }

    std::atomic<bool> held_{false};
};

}  // namespace quietus
