// The compiler calls one of these before each load and store. They are linked into the program itself, where a call
// costs least.
#include "races/memory/fast_path.h"

#include <type_traits>

#include "races/next.h"

namespace quietus::races {
namespace {

template <size_t bytes>
[[gnu::always_inline]] inline bool take_shortcut(uintptr_t address, uintptr_t to_cells, uintptr_t caller) {
    using Cells [[gnu::aligned(4)]] = std::conditional_t<bytes == 8, uint64_t, uint32_t>;
    if (address % (bytes < 4 ? bytes : 4) != 0) [[unlikely]] {
        return false;
    }
    Cells* cells = reinterpret_cast<Cells*>((bytes < 4 ? address / 4 * 4 : address) + to_cells);
    const Cells from = *cells;
    const uint64_t key = shortcut_key(caller, from, bytes < 4 ? address % 4 : 0);
    const Shortcut& shortcut = quietus_races_shortcuts[shortcut_index(key)];
    if (shortcut.key != key) [[unlikely]] {
        return false;
    }
    // No lock: if another PE records an access to these very bytes at this very moment, its record is lost.
    if (shortcut.to != from) *cells = static_cast<Cells>(shortcut.to);
    return true;
}

template <size_t bytes, bool writes>
[[gnu::always_inline]] inline void note(uintptr_t address, uintptr_t caller) {
    const WatchedMemory& watched = quietus_races_watched;
    if (address - watched.heap.start < watched.heap.size) [[likely]] {
        if (take_shortcut<bytes>(address, watched.heap.to_cells, caller)) return;
    } else if (address - watched.globals.start < watched.globals.size) {
        if (take_shortcut<bytes>(address, watched.globals.to_cells, caller)) return;
    } else if (address - watched.other.start >= watched.other.size) {
        return;
    }
    quietus_races_access(address, bytes, writes, caller);
}

}  // namespace

#define HOOK(NAME, BYTES, WRITES)                                                  \
    extern "C" [[gnu::aligned(64)]] void __tsan_##NAME##BYTES(uintptr_t address) { \
        note<BYTES, WRITES>(address, CALLER);                                      \
    }
#define WIDE_HOOK(NAME, WRITES)                                                 \
    extern "C" [[gnu::aligned(64)]] void __tsan_##NAME##16(uintptr_t address) { \
        note<8, WRITES>(address, CALLER);                                       \
        note<8, WRITES>(address + 8, CALLER);                                   \
    }
#define HOOKS(NAME, WRITES) \
    HOOK(NAME, 1, WRITES) HOOK(NAME, 2, WRITES) HOOK(NAME, 4, WRITES) HOOK(NAME, 8, WRITES) WIDE_HOOK(NAME, WRITES)

HOOKS(read, false)
HOOKS(write, true)
HOOKS(unaligned_read, false)
HOOKS(unaligned_write, true)

}  // namespace quietus::races
