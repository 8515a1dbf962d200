// The processors that PEs may be bound to.
#pragma once

#include <array>
#include <cstddef>
#include <vector>

namespace quietus::oshrun {

enum class Level { hwthread, core, l3cache, numa, socket, host };

// The operating system's numbers for some hardware threads.
using CpuSet = std::vector<int>;

struct Cpu {
    int number;
    std::array<int, 6> parts;  // for each Level, which of the host's objects holds this hardware thread

    int part(Level level) const { return parts[static_cast<size_t>(level)]; }
};

// Neighbours in the hardware stand side by side.
using Topology = std::vector<Cpu>;

// Cut down to the CPU set that oshrun was given. Empty when hwloc cannot tell. Caches take long to discover, so without
// `with_caches` each socket counts as one.
Topology usable_cpus(bool with_caches);

int count_of(const Topology& cpus, Level level);

// Applies to the calling process. CPUs that have gone offline meanwhile leave it unbound.
void bind_to(const CpuSet& cpus);

}  // namespace quietus::oshrun
