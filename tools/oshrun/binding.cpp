#include "tools/oshrun/binding.h"

#include <hwloc.h>
#include <sched.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

namespace quietus::oshrun {
namespace {

using Topology = std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)>;

// The CPU set that the process has already reflects its cgroup, which hwloc therefore need not read.
#if HWLOC_API_VERSION >= 0x00020800
constexpr unsigned long discovery_flags = HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED | HWLOC_TOPOLOGY_FLAG_NO_DISTANCES |
                                          HWLOC_TOPOLOGY_FLAG_NO_MEMATTRS | HWLOC_TOPOLOGY_FLAG_NO_CPUKINDS;
#else
constexpr unsigned long discovery_flags = HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED;
#endif

// Only processors are discovered. Plug-ins, devices and the x86 back end, which visits every CPU, would take longer
// than all the rest of a short job.
Topology load_processors() {
    constexpr const char* plugins = "HWLOC_PLUGINS_PATH";
    const bool users_choice = getenv(plugins) != nullptr;
    setenv(plugins, "", 0);
    hwloc_topology_t created = nullptr;
    const bool ready = hwloc_topology_init(&created) == 0;
    if (!users_choice) unsetenv(plugins);
    Topology topology(ready ? created : nullptr, hwloc_topology_destroy);
    if (!topology) return topology;

    hwloc_topology_set_components(created, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    hwloc_topology_set_flags(created, discovery_flags);
    hwloc_topology_set_all_types_filter(created, HWLOC_TYPE_FILTER_KEEP_NONE);
    hwloc_topology_set_type_filter(created, HWLOC_OBJ_PACKAGE, HWLOC_TYPE_FILTER_KEEP_ALL);
    hwloc_topology_set_type_filter(created, HWLOC_OBJ_CORE, HWLOC_TYPE_FILTER_KEEP_ALL);
    if (hwloc_topology_load(created) != 0) topology.reset();
    return topology;
}

}  // namespace

std::vector<Core> usable_cores() {
    std::vector<Core> cores;
    const Topology topology = load_processors();
    const std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)> given(hwloc_bitmap_alloc(), hwloc_bitmap_free);
    if (!topology || !given || hwloc_get_cpubind(topology.get(), given.get(), HWLOC_CPUBIND_THREAD) != 0) return cores;

    const int depth = hwloc_get_type_or_below_depth(topology.get(), HWLOC_OBJ_CORE);
    for (hwloc_obj_t object = nullptr; (object = hwloc_get_next_obj_by_depth(topology.get(), depth, object));) {
        Core core;
        for (int cpu = -1; (cpu = hwloc_bitmap_next(object->cpuset, cpu)) >= 0;) {
            if (hwloc_bitmap_isset(given.get(), static_cast<unsigned>(cpu)) != 0) core.push_back(cpu);
        }
        if (!core.empty()) cores.push_back(core);
    }
    return cores;
}

void bind_to(const Core& core) {
    std::vector<cpu_set_t> set(static_cast<size_t>(*std::max_element(core.begin(), core.end()) / CPU_SETSIZE + 1));
    const size_t bytes = set.size() * sizeof(cpu_set_t);
    for (const int cpu : core) CPU_SET_S(static_cast<size_t>(cpu), bytes, set.data());
    sched_setaffinity(0, bytes, set.data());
}

}  // namespace quietus::oshrun
