// Which CPUs each PE of a host gets.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tools/oshrun/topology.h"

namespace quietus::oshrun {

constexpr int max_pes = 1 << 24;

// What the command line asks for.
struct Placement {
    std::optional<Level> bind_to;   // `host` is no binding
    std::optional<Level> map_by;    // the objects that take turns to receive PEs
    std::optional<int> per_object;  // how many PEs each of them receives in its turn
    std::optional<int> per_host;
    std::optional<int> cores_per_pe;
    int threads = 1;  // from OMP_NUM_THREADS
    bool report = false;

    int width() const { return cores_per_pe.value_or(threads); }
    Level binding() const;
    Level mapping() const;
    bool asks_for_binding() const { return binding() != Level::host && (bind_to || cores_per_pe); }
    bool names_caches() const { return bind_to == Level::l3cache || map_by == Level::l3cache; }
};

// For each CPU, how many other jobs have a PE there.
using CpuLoads = std::map<int, int>;

struct Bindings {
    std::vector<CpuSet> by_pe;  // empty if the PEs are not bound
    CpuSet occupied;            // where the PEs are expected to run, which a wide binding leaves to the scheduler
};

Bindings place_pes(const Placement& placement, int pes, const Topology& cpus, const CpuLoads& loads);

// How many PEs fill a host when the user gives no number.
int pes_for_host(const Placement& placement, const Topology& cpus);

// Such as "socket 0; NUMA node 1; cores 4-5; CPUs 4-5, 36-37".
std::string describe_binding(const CpuSet& bound, const Topology& cpus);

}  // namespace quietus::oshrun
