#include "tools/oshrun/placement.h"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <set>

#include "tools/oshrun/pe_groups.h"

namespace quietus::oshrun {
namespace {

bool is_wider_than_a_core(Level level) { return level > Level::core && level != Level::host; }

// What a PE receives one or more of: a core, or a hardware thread.
struct Unit {
    Topology cpus;
    int load = 0;
    bool taken = false;

    int part(Level level) const { return cpus.front().part(level); }
};

using Units = std::vector<Unit*>;

std::vector<Unit> units_of(const Topology& cpus, Level level, const CpuLoads& loads) {
    std::vector<Unit> units;
    for (const Cpu& cpu : cpus) {
        if (units.empty() || units.back().part(level) != cpu.part(level)) units.emplace_back();
        units.back().cpus.push_back(cpu);
        const auto load = loads.find(cpu.number);
        if (load != loads.end()) units.back().load = std::max(units.back().load, load->second);
    }
    return units;
}

int load_of(const Units& units) {
    return std::accumulate(units.begin(), units.end(), 0, [](int sum, const Unit* unit) { return sum + unit->load; });
}

// The objects of one level, each as its units. Objects and units with the fewest other jobs come first.
std::vector<Units> grouped(const Units& units, Level level) {
    std::map<int, Units> objects;
    for (Unit* unit : units) objects[unit->part(level)].push_back(unit);
    std::vector<Units> groups;
    for (auto& [part, members] : objects) {
        std::ranges::stable_sort(members, {}, &Unit::load);
        groups.push_back(std::move(members));
    }
    std::ranges::stable_sort(groups, {}, load_of);
    return groups;
}

// `width` free units that are shared with the fewest other jobs, and then as close together as can be. Or none.
Units closest_free(Units units, size_t width) {
    std::erase_if(units, [](const Unit* unit) { return unit->taken; });
    Units best;
    for (const Level level : {Level::numa, Level::socket, Level::host}) {
        for (Units& group : grouped(units, level)) {
            if (group.size() < width) continue;
            group.resize(width);
            if (best.empty() || load_of(group) < load_of(best)) best = std::move(group);
        }
    }
    return best;
}

CpuSet widened(const Units& units, Level level, const Topology& cpus) {
    std::set<int> parts;
    for (const Unit* unit : units) parts.insert(unit->part(level));
    CpuSet set;
    for (const Cpu& cpu : cpus) {
        if (parts.contains(cpu.part(level))) set.push_back(cpu.number);
    }
    return set;
}

}  // namespace

// As with Open MPI, a PE that is mapped by socket has the whole socket unless it asks for a number of cores.
Level Placement::binding() const {
    if (bind_to) return *bind_to;
    if (map_by == Level::hwthread) return Level::hwthread;
    return map_by && is_wider_than_a_core(*map_by) && !cores_per_pe ? *map_by : Level::core;
}

Level Placement::mapping() const {
    if (map_by && map_by != Level::host) return *map_by;
    return binding() == Level::host ? Level::core : binding();
}

Bindings place_pes(const Placement& placement, int pes, const Topology& cpus, const CpuLoads& loads) {
    Level binding = placement.binding();
    if (binding == Level::host || cpus.empty()) return {};
    const int64_t needed = int64_t{pes} * placement.width();
    const bool has_cores = needed <= count_of(cpus, Level::core);
    // Threads are often counted in hardware threads.
    if (!has_cores && placement.width() > 1 && binding == Level::core && !placement.bind_to) binding = Level::hwthread;
    const bool by_hwthread = placement.mapping() == Level::hwthread || (!has_cores && binding != Level::core);
    std::vector<Unit> units = units_of(cpus, by_hwthread ? Level::hwthread : Level::core, loads);
    const bool fits = needed <= std::ssize(units);
    if (!fits && !is_wider_than_a_core(binding)) return {};

    Units all;
    for (Unit& unit : units) all.push_back(&unit);
    const Level turns = is_wider_than_a_core(placement.mapping()) ? placement.mapping() : fits ? Level::host : binding;
    const std::vector<Units> objects = grouped(all, turns);
    const auto width = static_cast<size_t>(placement.width());
    Bindings bindings;
    for (int pe = 0; pe < pes; pe++) {
        const Units& object = objects[static_cast<size_t>(pe / placement.per_object.value_or(1)) % objects.size()];
        Units own = fits ? closest_free(object, width) : object;
        if (own.empty()) own = closest_free(all, width);
        for (Unit* unit : own) unit->taken = true;
        bindings.by_pe.push_back(widened(own, binding, cpus));
    }
    std::erase_if(all, [](const Unit* unit) { return !unit->taken; });
    bindings.occupied = widened(all, by_hwthread ? Level::hwthread : Level::core, cpus);
    return bindings;
}

int pes_for_host(const Placement& placement, const Topology& cpus) {
    if (placement.per_host) return *placement.per_host;
    const Level unit = placement.mapping() == Level::hwthread ? Level::hwthread : Level::core;
    const int64_t pes = placement.per_object ? int64_t{*placement.per_object} * count_of(cpus, placement.mapping())
                                             : count_of(cpus, unit) / placement.cores_per_pe.value_or(1);
    return static_cast<int>(std::clamp<int64_t>(pes, 1, max_pes));
}

std::string describe_binding(const CpuSet& bound, const Topology& cpus) {
    std::string text;
    for (const auto& [level, noun] :
         {std::pair(Level::socket, "socket"), std::pair(Level::numa, "NUMA node"), std::pair(Level::core, "core")}) {
        std::set<int> parts;
        for (const Cpu& cpu : cpus) {
            if (std::ranges::find(bound, cpu.number) != bound.end()) parts.insert(cpu.part(level));
        }
        text += name_numbers(noun, parts) + "; ";
    }
    return text + name_numbers("CPU", {bound.begin(), bound.end()});
}

}  // namespace quietus::oshrun
