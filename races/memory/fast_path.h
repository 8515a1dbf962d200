// What the code that is linked into a checked program needs to dispose of most loads and stores by itself.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace quietus::races {

struct Watched {
    uintptr_t start = 0;
    size_t size = 0;
    uintptr_t to_cells = 0;  // added to an address, it gives that of its cell
};

// Memory outside all three concerns nobody else.
struct WatchedMemory {
    Watched heap;
    Watched globals;
    Watched other;  // spans neighbours' memory from shmem_ptr, and the private buffers of operations under way
};

// What one instruction makes of one cell, or of a pair of them, until its thread's epoch ends.
struct alignas(16) Shortcut {
    uint64_t key = 0;
    uint64_t to = 0;
};

inline constexpr size_t shortcut_count = 1024;
using Shortcuts = std::array<Shortcut, shortcut_count>;

// An instruction that is narrower than a cell has a key for each position in it. The factor is so large that no two
// keys agree but by a chance that can be neglected.
inline uint64_t shortcut_key(uintptr_t caller, uint64_t cells, unsigned position) {
    return (caller + (uint64_t{position} << 60)) * 0x9e3779b97f4a7c15 + position * 0x152 + cells;
}
inline size_t shortcut_index(uint64_t key) { return key / 2 % shortcut_count; }

}  // namespace quietus::races

extern "C" {
[[gnu::visibility("default")]] extern quietus::races::WatchedMemory quietus_races_watched;
[[gnu::visibility("default"),
  gnu::tls_model("initial-exec")]] extern __thread quietus::races::Shortcuts quietus_races_shortcuts;
[[gnu::visibility("default")]] void quietus_races_access(uintptr_t address, size_t bytes, bool writes,
                                                         uintptr_t caller) noexcept;
}
