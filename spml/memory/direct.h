// The tables of the direct path. Its check, a comparison and an add, is `quietus_reach` in quietus/inline.h.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "common/system/cpu.h"

namespace quietus::spml {

// A segment of this PE, and where another PE's copy is mapped here. A limit of zero sends the call to the slow path.
struct alignas(32) MappedSegment {
    uintptr_t local;
    size_t limit;
    char* remote;
};

// A PE's heap and its largest segment of globals, the one with the higher local address first.
using Route = std::array<MappedSegment, 2>;

// The heap's size changes under threads that read it with plain loads, as programs' inlined routines do. Either value
// is right for a block that they may use.
[[gnu::no_sanitize("thread"), gnu::noinline]] inline void change_limit(volatile size_t& limit, size_t value) {
    limit = value;
}
inline void copy_limits(Route& to, const Route& from) {
    for (size_t i = 0; i < to.size(); i++) change_limit(to[i].limit, from[i].limit);
}

// Limits end this far before their segment does, so that one element needs no check of its size.
inline constexpr size_t largest_element = 16;

// The routes of some numbering of PEs. Both counts are zero whenever calls must not take the direct path: before init,
// after finalize, and while calls are being checked or recorded.
struct Routes {
    unsigned pes = 0;
    unsigned atomic_pes = 0;  // zero too when UCX executes all atomics
    const Route* table = nullptr;
};

struct alignas(cache_line) DirectPath {
    Routes world;
    int own_pe = 0;
    // The direct path is open and no other has been used, so a fence or a quiet is the processor's alone.
    std::atomic<bool> is_only_path{false};
};
inline constinit DirectPath direct_path;

}  // namespace quietus::spml
