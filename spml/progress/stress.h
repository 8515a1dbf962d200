// The test mode of SHMEM_STRESS: deliveries come late, and windows close early.
#pragma once

#include <atomic>

#include "common/base/bits.h"
#include "common/system/clock.h"

namespace quietus::spml {

// Zero unless the mode is on. Each PE has its own.
inline constinit uint64_t stress_seed = 0;

inline void delay_if_stressed() {
    static constinit std::atomic<uint64_t> draws{0};
    if (stress_seed == 0) return;
    if (const uint64_t random = mix(stress_seed, draws++); random % 16 == 0)
        sleep_for((random >> 8) % 300 * microsecond);
}

inline size_t shrunk_if_stressed(size_t size) { return stress_seed != 0 ? size / 32 : size; }

}  // namespace quietus::spml
