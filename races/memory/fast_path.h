// What the code that is linked into a checked program needs to dispose of most loads and stores by itself.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace quietus::races {

struct Watched {
    uintptr_t start = 0;
    size_t size = 0;
    uintptr_t to_cells = 0;  // added to an address, it gives that of its cell

    bool holds(uintptr_t address) const { return address - start < size; }
};

// Private memory is marked in lines, which share the places of a table.
inline constexpr size_t line_bytes = 256;
inline constexpr size_t line_count = 1 << 14;
inline size_t line_of(uintptr_t address) { return address / line_bytes % line_count; }
inline constexpr uint16_t several_users = UINT16_MAX;

struct WatchedMemory {
    Watched heap;
    Watched globals;
    std::atomic<bool> has_others{false};                     // or else nothing below matters
    Watched neighbours;                                      // spans what shmem_ptr has given
    std::array<std::atomic<bool>, line_count> is_pending{};  // holds the buffer of an operation that is under way
    std::array<std::atomic<uint16_t>, line_count> users{};   // the thread whose calls have had a buffer there, if any
};

// What one instruction makes of one cell, or of a pair of them, until its thread's epoch ends.
struct alignas(16) Shortcut {
    uint64_t key = 0;
    uint64_t to = 0;
};

// To check every private access of a threaded program would take too long. So an instruction has credit for a few
// checks: the first, wherever it falls, and then those in lines where another thread's calls have had a buffer.
inline constexpr uint8_t full_credit = 32;

// A hash of the calls that a thread is inside. It keeps apart an instruction's shortcuts for different
// callers, so that a report names the right ones. Each call sets two bits, so a recursion soon adds no more.
struct CallContext {
    uint64_t bits = 0;
    uint64_t hash = 0;
    size_t depth = 0;
};

inline constexpr size_t shortcut_count = 1024;

struct FastThread {
    CallContext context;
    uint16_t user = 0;  // its mark in WatchedMemory::users
    std::array<Shortcut, shortcut_count> shortcuts{};
    std::array<uint8_t, 4096> credits{};
    std::array<std::array<uint64_t, 2>, 128> outer_contexts{};

    // An instruction that is narrower than a cell has a key for each position in it. The factor is so large that no
    // two keys agree but by a chance that can be neglected.
    uint64_t shortcut_key(uintptr_t caller, uint64_t cells, unsigned position) const {
        return (caller + context.hash + (uint64_t{position} << 60)) * 0x9e3779b97f4a7c15 + position * 0x152 + cells;
    }
    uint8_t& credit(uintptr_t caller) { return credits[caller % credits.size()]; }
    bool has_credit(const WatchedMemory& watched, uintptr_t address, uintptr_t caller) {
        if (credit(caller) == 0) return false;
        const uint16_t last_user = watched.users[line_of(address)].load(std::memory_order_relaxed);
        return credit(caller) == full_credit || (last_user != 0 && last_user != user);
    }
};

inline size_t shortcut_index(uint64_t key) { return key / 2 % shortcut_count; }

}  // namespace quietus::races

extern "C" {
[[gnu::visibility("default")]] extern quietus::races::WatchedMemory quietus_races_watched;
[[gnu::visibility("default"),
  gnu::tls_model("initial-exec")]] extern __thread quietus::races::FastThread quietus_races_thread;
[[gnu::visibility("default")]] void quietus_races_access(uintptr_t address, size_t bytes, bool writes,
                                                         uintptr_t caller) noexcept;
}
