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
    const uint64_t key = quietus_races_thread.shortcut_key(caller, from, bytes < 4 ? address % 4 : 0);
    const Shortcut& shortcut = quietus_races_thread.shortcuts[shortcut_index(key)];
    if (shortcut.key != key) [[unlikely]] {
        return false;
    }
    // No lock: if another PE records an access to these very bytes at this very moment, its record is lost.
    if (shortcut.to != from) *cells = static_cast<Cells>(shortcut.to);
    return true;
}

// Apart from the hook, whose common ways then need no frame.
template <size_t bytes, bool writes>
[[gnu::noinline]] void note_other(uintptr_t address, uintptr_t caller) noexcept {
    const WatchedMemory& watched = quietus_races_watched;
    if (watched.is_pending[line_of(address)].load(std::memory_order_relaxed) ||
        watched.is_pending[line_of(address + bytes - 1)].load(std::memory_order_relaxed) ||
        watched.neighbours.holds(address) || quietus_races_thread.has_credit(watched, address, caller)) {
        quietus_races_access(address, bytes, writes, caller);
    }
}

template <size_t bytes, bool writes>
[[gnu::always_inline]] inline void note(uintptr_t address, uintptr_t caller) {
    const WatchedMemory& watched = quietus_races_watched;
    if (watched.heap.holds(address)) [[likely]] {
        if (take_shortcut<bytes>(address, watched.heap.to_cells, caller)) return;
    } else if (watched.globals.holds(address)) {
        if (take_shortcut<bytes>(address, watched.globals.to_cells, caller)) return;
    } else {
        if (watched.has_others.load(std::memory_order_relaxed)) note_other<bytes, writes>(address, caller);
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

// After a longjmp, or deeper than the table, the context is another than it should be. It is only ever part of a key.
extern "C" void __tsan_func_entry(uintptr_t caller) {
    constexpr uint64_t factor = 0x9e3779b97f4a7c15;
    FastThread& thread = quietus_races_thread;
    CallContext& context = thread.context;
    thread.outer_contexts[context.depth++ % thread.outer_contexts.size()] = {context.bits, context.hash};
    const uint64_t choice = caller * factor;
    context.bits |= uint64_t{1} << (choice >> 58) | uint64_t{1} << (choice >> 52) % 64;
    const uint64_t product = (context.bits ^ context.bits >> 31) * factor;
    context.hash = product ^ product >> 32;
}

extern "C" void __tsan_func_exit() {
    FastThread& thread = quietus_races_thread;
    const auto [bits, hash] = thread.outer_contexts[--thread.context.depth % thread.outer_contexts.size()];
    thread.context.bits = bits;
    thread.context.hash = hash;
}

}  // namespace quietus::races
