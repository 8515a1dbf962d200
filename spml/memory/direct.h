// The direct path: a range check and an add. All that it reads is one cache line and the target's route.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "common/bits.h"
#include "common/cpu.h"

namespace quietus::spml {

// A segment of this PE, and where another PE's copy is mapped here. A limit of zero sends the call to the slow path.
struct alignas(32) Window {
    uintptr_t local;
    size_t limit;
    char* remote;
};

// A PE's heap and its largest segment of globals, the one with the higher local address first.
using Route = std::array<Window, 2>;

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
    uintptr_t boundary = 0;  // where the first window of each route begins
    int own_pe = 0;
    // The direct path is open and no other has been used, so a fence or a quiet is the processor's alone.
    std::atomic<bool> is_only_path{false};
};
inline constinit DirectPath direct_path;

// Sets `remote` to the copy that `pe` has of the `count` elements at `local`. False if they are not all on the direct
// path. The window is chosen without a branch, so heap and globals cost the same, however a program mixes them.
template <size_t element_size>
[[gnu::always_inline]] inline bool translate(const Routes& routes, unsigned pe, const void* local, size_t count,
                                             char*& remote) {
    const Window& window = routes.table[pe][address_of(local) < direct_path.boundary];
    const size_t offset = address_of(local) - window.local;
    if (offset >= window.limit) [[unlikely]] {
        return false;
    }
    remote = window.remote + offset;
    if (__builtin_constant_p(count) && count == 1) return true;
    return __builtin_expect(count <= (window.limit - offset) / element_size, true);
}

}  // namespace quietus::spml
