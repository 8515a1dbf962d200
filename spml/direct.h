// The direct path: a range check and an add. All that it reads is one cache line and the target's route.
#pragma once

#include <cstddef>
#include <cstdint>

#include "common/bits.h"
#include "common/cpu.h"

namespace quietus::spml {

// Where a PE's heap and its largest segment of globals are mapped here. A limit of zero sends the call to the slow
// path.
struct Route {
    char* heap;
    size_t heap_limit;
    char* data;
    size_t data_limit;
};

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
    uintptr_t heap_base = 0;
    uintptr_t data_base = 0;
    int own_pe = 0;
    // The direct path is open and there is no other, so a fence or a quiet is the processor's alone.
    bool is_only_path = false;
};
inline constinit DirectPath direct_path;

// Sets `remote` to the route's copy of `count` elements at `local`. False if they are not all on the direct path.
template <size_t element_size>
[[gnu::always_inline]] inline bool translate(const Route& route, const void* local, size_t count, char*& remote) {
    const auto fits = [count](size_t offset, size_t limit) {
        return offset < limit &&
               ((__builtin_constant_p(count) && count == 1) || count <= (limit - offset) / element_size);
    };
    size_t offset = address_of(local) - direct_path.heap_base;
    if (fits(offset, route.heap_limit)) [[likely]] {
        remote = route.heap + offset;
        return true;
    }
    offset = address_of(local) - direct_path.data_base;
    remote = route.data + offset;
    return __builtin_expect(fits(offset, route.data_limit), true);
}

}  // namespace quietus::spml
