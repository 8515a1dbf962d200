// The record of an access to memory, and the rules that say whether two of them race.
#pragma once

#include <type_traits>

#include "races/model/clock.h"

namespace quietus::races {

// Atomics exclude one another only if these are equal. Zero is no atomic.
struct Atomicity {
    uint8_t bits = 0;

    template <class T>
    static constexpr Atomicity of() {
        return {(sizeof(T) == 4 ? 1 : 2) | (std::is_floating_point_v<T> ? 4 : std::is_signed_v<T> ? 8 : 0)};
    }
    static constexpr Atomicity of_processor() { return {3}; }
    constexpr Atomicity in_shared_domain() const { return {static_cast<uint8_t>(bits | shared_domain)}; }
    constexpr bool differs_only_in_domain(Atomicity other) const { return (bits ^ other.bits) == shared_domain; }
    constexpr explicit operator bool() const { return bits != 0; }
    constexpr bool operator==(const Atomicity&) const = default;

    static constexpr uint8_t shared_domain = 16;
};

struct Access {
    enum Trait : uint8_t {
        writes = 1,
        direct = 2,         // by the program's own instructions
        local_buffer = 4,   // the caller's side of a routine
        ignores_fence = 8,  // a non-blocking fetch, which only a quiet completes
        bulk = 16,          // may set flags that it did not name: its clock is kept by PE, not by flag
        landed = 32,        // a bulk write that a wait has seen arrive here
    };

    Key origin{};  // the thread; or, if the access outlasts its call, the route or lane of the operation
    Epoch epoch = 0;
    SiteId site = 0;
    uint8_t traits = 0;
    Atomicity atomicity{};
    uint8_t bytes = 0xf;  // which of a cell's four
    uint8_t element_size = 1;

    bool has(Trait trait) const { return (traits & trait) != 0; }
    bool outlasts_call() const { return origin.context() != 0; }
    bool operator==(const Access&) const = default;
};

// Whether the two would race if nothing ordered them. Between a PE's own instructions, that is for ThreadSanitizer.
inline bool conflict(const Access& a, const Access& b) {
    if ((a.bytes & b.bytes) == 0 || !(a.has(Access::writes) || b.has(Access::writes))) return false;
    if (a.has(Access::landed) || (a.atomicity && a.atomicity == b.atomicity)) return false;
    return !(a.has(Access::direct) && b.has(Access::direct) && a.origin.pe() == b.origin.pe());
}

// Whether all that conflicts with `earlier` also conflicts with `later`, on the bytes that they share.
inline bool stands_for(const Access& later, const Access& earlier) {
    if (earlier.has(Access::writes) && !later.has(Access::writes)) return false;
    return !later.atomicity || later.atomicity == earlier.atomicity;
}

// Whether an operation that outlasts its call is over, for one who knows `clock`.
inline bool is_over(const Access& access, const Clock& clock) {
    const Key key = access.origin;
    const auto reached = [&](Key known) { return clock[known] >= access.epoch; };
    if (reached(key.stream()) || reached(key.route())) return true;
    if (access.has(Access::ignores_fence)) return false;
    if (access.has(Access::local_buffer) && reached(key.sources_released())) return true;
    return reached(key.delivered()) || (key.is_lane() && reached(key));
}

// What an access knows of those before it.
struct Viewpoint {
    Key thread;
    const Clock& clock;
    unsigned fenced_context = 0;  // the access is itself an operation that this context's fences hold back

    bool follows(const Access& earlier) const {
        const Key key = earlier.origin;
        if (!earlier.outlasts_call()) return key == thread || clock[key] >= earlier.epoch;
        if (is_over(earlier, clock)) return true;
        return key.context() == fenced_context && key.pe() == thread.pe() && !earlier.has(Access::ignores_fence) &&
               !earlier.has(Access::local_buffer) && clock[key.fenced()] >= earlier.epoch;
    }
};

struct Race {
    Access earlier;
    Access later;
    int pe;           // whose memory
    uint64_t offset;  // in its symmetric memory; for private memory, the address
    bool is_private = false;
};

}  // namespace quietus::races
