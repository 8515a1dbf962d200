// Vector clocks. Each thread counts its own time in epochs, and a clock says up to which epoch something is known to
// have happened: a thread's own work, or the completion, fencing or delivery of what it issued on a context.
#pragma once

#include <cstdint>
#include <span>

#include "races/memory/own_memory.h"

namespace quietus::races {

using Epoch = uint64_t;
using SiteId = uint32_t;  // a place in the program: see report/sites.h

inline constexpr unsigned site_bits = 19;
inline constexpr unsigned max_pes = 1 << 13;
inline constexpr unsigned max_threads = 1 << 10;
inline constexpr unsigned max_contexts = 1 << 12;

// What a clock's entry is about. Keys sort so that an entry follows those that can make it redundant.
class Key {
public:
    constexpr Key() = default;
    static constexpr Key of_thread(unsigned pe, unsigned thread) {
        return Key(uint64_t{pe} << pe_shift | uint64_t{thread} << thread_shift);
    }

    // A stream is what one thread issues on one context. Its own key stands for "complete".
    constexpr Key on_context(unsigned context) const { return thread().with(uint64_t{context} << context_shift); }
    constexpr Key fenced() const { return stream().with(1); }
    constexpr Key sources_released() const { return stream().with(2); }
    // The part of a stream that goes to one PE: complete, or only delivered, or delivered as far as one lane goes.
    // A lane is the operations on one flag.
    constexpr Key towards(unsigned pe) const { return stream().with(uint64_t{pe + 1} << target_shift); }
    constexpr Key delivered() const { return route().with(1); }
    constexpr Key in_lane(unsigned lane) const { return route().with(first_lane + lane); }

    constexpr Key thread() const { return above(thread_shift); }
    constexpr Key stream() const { return above(context_shift); }
    constexpr Key route() const { return above(target_shift); }
    constexpr unsigned pe() const { return bits_ >> pe_shift; }
    constexpr unsigned thread_number() const { return (bits_ >> thread_shift) % max_threads; }
    constexpr unsigned context() const { return (bits_ >> context_shift) % max_contexts; }
    constexpr bool has_target() const { return route() != stream(); }
    constexpr bool is_lane() const { return has_target() && bits_ - route().bits_ >= first_lane; }
    constexpr uint64_t bits() const { return bits_; }
    constexpr bool operator==(const Key&) const = default;
    constexpr bool operator<(const Key& other) const { return bits_ < other.bits_; }

private:
    static constexpr unsigned target_shift = 15, context_shift = 29, thread_shift = 41, pe_shift = 51, first_lane = 2;

    constexpr explicit Key(uint64_t bits) : bits_(bits) {}
    constexpr Key with(uint64_t bits) const { return Key(bits_ | bits); }
    constexpr Key above(unsigned shift) const { return Key(bits_ >> shift << shift); }

    uint64_t bits_ = 0;
};

struct Tick {
    Key key;
    Epoch epoch : 44;
    // For explanations: the call that made it so, and whether that was a put or an atomic.
    uint64_t site : site_bits = 0;
    uint64_t by_update : 1 = 0;
};

class Clock {
public:
    // A tick of epoch 0 if nothing is known.
    Tick find(Key key) const;
    Epoch operator[](Key key) const { return find(key).epoch; }
    void raise(Tick tick) { join({&tick, 1}); }
    // Returns false only if the clock has learnt nothing.
    bool join(std::span<const Tick> other);

    void assign(std::span<const Tick> ticks) { ticks_.assign(ticks.begin(), ticks.end()); }
    std::span<const Tick> ticks() const { return ticks_; }
    std::span<const Tick> ticks_of_pe(unsigned pe) const;

private:
    void merge(std::span<const Tick> other);
    void fold_lanes();

    Vector<Tick> ticks_;  // sorted by key
    Vector<Tick> spare_;
};

}  // namespace quietus::races
