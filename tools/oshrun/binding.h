// The cores that PEs may be bound to.
#pragma once

#include <vector>

namespace quietus::oshrun {

// The operating system's numbers for the hardware threads of one core.
using Core = std::vector<int>;

// The cores, cut down to the CPU set that oshrun was given. Empty when hwloc cannot tell.
std::vector<Core> usable_cores();

// Applies to the calling process. A core that has gone offline meanwhile leaves it unbound.
void bind_to(const Core& core);

}  // namespace quietus::oshrun
