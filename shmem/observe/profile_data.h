// What one PE has observed, and the bytes in which that travels to PE 0.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "shmem/observe/source_line.h"
#include "shmem/observe/track.h"

namespace quietus::profile {

struct Totals {
    uint64_t calls = 0;
    uint64_t bytes = 0;
    uint64_t ns = 0;
    uint64_t waited_ns = 0;

    Totals& operator+=(const Totals& more) {
        calls += more.calls;
        bytes += more.bytes;
        ns += more.ns;
        waited_ns += more.waited_ns;
        return *this;
    }
    Totals since(const Totals& before) const {
        return {calls - before.calls, bytes - before.bytes, ns - before.ns, waited_ns - before.waited_ns};
    }
};

struct Traffic {
    uint64_t calls = 0;
    uint64_t bytes = 0;
};

struct Target {
    uint64_t pe = 0;
    Traffic traffic;
};

struct SiteProfile {
    std::string routine;
    std::vector<CodeAddress> calls;  // the one of the routine, and those that led to it
    std::string region;              // the innermost one, if any
    Totals totals;
    uint64_t lone_quiets = 0;  // calls that had exactly one transfer to complete
};

struct RegionTotals {
    uint64_t passes = 0;
    uint64_t elapsed_ns = 0;
    Totals inside;

    RegionTotals& operator+=(const RegionTotals& more) {
        passes += more.passes;
        elapsed_ns += more.elapsed_ns;
        inside += more.inside;
        return *this;
    }
};

struct RegionProfile {
    std::string name;
    RegionTotals totals;
};

struct TrackProfile {
    uint32_t thread = 0;
    // Of the regions on it, from 1, whose labels index `regions`. The calls have 0, and theirs index `sites`.
    uint32_t depth = 0;
    std::vector<Span> spans;
};

// How a PE reaches the others.
struct Connection {
    std::string path;
    std::string device;
    std::string atomics;  // "cpu" or "ucx"
};

// Several threads may each have an entry for one site, region or target.
struct PeProfile {
    uint64_t pe = 0;
    std::string host;  // empty if nothing came from the PE
    Connection connection;
    uint64_t elapsed_ns = 0;
    uint64_t wall_clock_offset = 0;  // turns the times of its spans into those of the wall clock
    std::vector<SiteProfile> sites;
    std::vector<RegionProfile> regions;
    std::vector<Target> targets;
    std::vector<TrackProfile> tracks;
};

std::string encode(const PeProfile& profile);
std::optional<PeProfile> decode(std::string_view bytes);

}  // namespace quietus::profile
