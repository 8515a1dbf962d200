// The clocks of the objects through which a PE's threads synchronize: mutexes, semaphores, atomics and the like.
//
// An object gets a clock of its own when it is first released, so that a verdict does not depend on where the objects
// happen to lie. Only when the table is nearly full do two objects share one.
#pragma once

#include <array>
#include <atomic>
#include <mutex>

#include "common/base/bits.h"
#include "common/threads/spin_lock.h"
#include "races/model/clock.h"

namespace quietus::races {

class ObjectClocks : public InOwnMemory {
public:
    struct Slot {
        std::atomic<uintptr_t> owner{0};  // set once
        SpinLock lock;
        Clock clock;
    };

    Slot& for_release(uintptr_t object) {
        for (unsigned probe = 0; probe < probes; probe++) {
            Slot& slot = candidate(object, probe);
            uintptr_t owner = slot.owner;
            if ((owner == 0 && slot.owner.compare_exchange_strong(owner, object)) || owner == object) return slot;
        }
        return candidate(object, 0);
    }

    // Null if the object has never been released.
    Slot* for_acquire(uintptr_t object) {
        for (unsigned probe = 0; probe < probes; probe++) {
            Slot& slot = candidate(object, probe);
            const uintptr_t owner = slot.owner;
            if (owner == 0) return nullptr;
            if (owner == object) return &slot;
        }
        return &candidate(object, 0);
    }

    void clear() {
        for (Slot& slot : slots_) {
            const std::lock_guard guard(slot.lock);
            slot.clock = {};
        }
    }

private:
    static constexpr unsigned probes = 16;

    Slot& candidate(uintptr_t object, unsigned probe) { return slots_[mix(probe, object) % slots_.size()]; }

    std::array<Slot, 2048> slots_;
};

}  // namespace quietus::races
