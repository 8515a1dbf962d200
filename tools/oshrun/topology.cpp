#include "tools/oshrun/topology.h"

#include <hwloc.h>
#include <sched.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <set>

namespace quietus::oshrun {
namespace {

using Hwloc = std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)>;

// The CPU set that the process has already reflects its cgroup, which hwloc therefore need not read.
#if HWLOC_API_VERSION >= 0x00020800
constexpr unsigned long discovery_flags = HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED | HWLOC_TOPOLOGY_FLAG_NO_DISTANCES |
                                          HWLOC_TOPOLOGY_FLAG_NO_MEMATTRS | HWLOC_TOPOLOGY_FLAG_NO_CPUKINDS;
#else
constexpr unsigned long discovery_flags = HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED;
#endif

// Only processors are discovered. Plug-ins, devices and the x86 back end, which visits every CPU, would take longer
// than all the rest of a short job.
Hwloc load_processors(bool with_caches) {
    constexpr const char* plugins = "HWLOC_PLUGINS_PATH";
    const bool users_choice = getenv(plugins) != nullptr;
    setenv(plugins, "", 0);
    hwloc_topology_t created = nullptr;
    const bool ready = hwloc_topology_init(&created) == 0;
    if (!users_choice) unsetenv(plugins);
    Hwloc topology(ready ? created : nullptr, hwloc_topology_destroy);
    if (!topology) return topology;

    hwloc_topology_set_components(created, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    hwloc_topology_set_flags(created, discovery_flags);
    hwloc_topology_set_all_types_filter(created, HWLOC_TYPE_FILTER_KEEP_NONE);
    hwloc_topology_set_type_filter(created, HWLOC_OBJ_PACKAGE, HWLOC_TYPE_FILTER_KEEP_ALL);
    hwloc_topology_set_type_filter(created, HWLOC_OBJ_CORE, HWLOC_TYPE_FILTER_KEEP_ALL);
    // Without groups, NUMA nodes that share a socket would all seem to span it.
    hwloc_topology_set_type_filter(created, HWLOC_OBJ_GROUP, HWLOC_TYPE_FILTER_KEEP_STRUCTURE);
    if (with_caches) hwloc_topology_set_type_filter(created, HWLOC_OBJ_L3CACHE, HWLOC_TYPE_FILTER_KEEP_ALL);
    if (hwloc_topology_load(created) != 0) topology.reset();
    return topology;
}

// `otherwise` is for hardware that has no such objects.
int holder_of(hwloc_topology_t topology, hwloc_obj_t cpu, hwloc_obj_type_t type, int otherwise) {
    const hwloc_obj* holder = hwloc_get_next_obj_covering_cpuset_by_type(topology, cpu->cpuset, type, nullptr);
    return holder != nullptr ? static_cast<int>(holder->logical_index) : otherwise;
}

}  // namespace

Topology usable_cpus(bool with_caches) {
    Topology cpus;
    const Hwloc loaded = load_processors(with_caches);
    hwloc_topology_t topology = loaded.get();
    const std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)> given(hwloc_bitmap_alloc(), hwloc_bitmap_free);
    if (!loaded || !given || hwloc_get_cpubind(topology, given.get(), HWLOC_CPUBIND_THREAD) != 0) return cpus;

    for (hwloc_obj_t cpu = nullptr; (cpu = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_PU, cpu)) != nullptr;) {
        if (hwloc_bitmap_isset(given.get(), cpu->os_index) == 0) continue;
        const auto own = static_cast<int>(cpu->logical_index);
        const int socket = holder_of(topology, cpu, HWLOC_OBJ_PACKAGE, 0);
        cpus.push_back(
            {static_cast<int>(cpu->os_index),
             {own, holder_of(topology, cpu, HWLOC_OBJ_CORE, own), holder_of(topology, cpu, HWLOC_OBJ_L3CACHE, socket),
              holder_of(topology, cpu, HWLOC_OBJ_NUMANODE, 0), socket, 0}});
    }
    return cpus;
}

int count_of(const Topology& cpus, Level level) {
    std::set<int> parts;
    for (const Cpu& cpu : cpus) parts.insert(cpu.part(level));
    return static_cast<int>(parts.size());
}

void bind_to(const CpuSet& cpus) {
    std::vector<cpu_set_t> set(static_cast<size_t>(*std::max_element(cpus.begin(), cpus.end()) / CPU_SETSIZE + 1));
    const size_t bytes = set.size() * sizeof(cpu_set_t);
    for (const int cpu : cpus) CPU_SET_S(static_cast<size_t>(cpu), bytes, set.data());
    sched_setaffinity(0, bytes, set.data());
}

}  // namespace quietus::oshrun
