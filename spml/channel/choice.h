// Which channels the operations of a job take. Every PE derives the same choice from the traits of the whole job.
#pragma once

#include <cstdint>

#include "common/settings/settings.h"
#include "spml/devices.h"
#include "spml/ucx/probe.h"

namespace quietus::spml {

struct ChannelChoice {
    enum class Transfers : uint8_t {
        batched,
        adaptive,  // native, but a long stream of small ones is batched
        native,
    };
    enum class Atomics : uint8_t {
        batched,   // by the target's CPU, and between neighbours on the direct path
        emulated,  // the same, but as native operations, which UCX sends as messages
        ucx,       // all by UCX, to the PE itself too: a device's atomics are not atomic with a CPU's
    };

    Transfers transfers = Transfers::batched;
    Atomics atomics = Atomics::batched;
    // Where no flush can tell that a native put is visible. The target's CPU acknowledges a batch.
    bool batches_puts = false;

    bool uses_native() const { return transfers != Transfers::batched || atomics != Atomics::batched; }
    PathDescription describe(const DeviceAbilities& device) const;
};

// What one PE adds to the job's traits.
uint32_t channel_traits(const Settings& settings, const DeviceAbilities& device);
ChannelChoice choose_channels(uint32_t job_traits);

}  // namespace quietus::spml
