// An atomic operation on a word of 4 or 8 bytes, and how a CPU executes it.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <type_traits>

#include "common/base/bits.h"

namespace quietus::spml {

enum class AtomicOp : uint8_t {
    load,
    store,
    swap,
    compare_swap,
    add,
    bit_and,
    bit_or,
    bit_xor,
    // No processor or card can be counted on for these, so they are loops of compare-and-swap.
    signed_min,
    signed_max,
    unsigned_min,
    unsigned_max,
    real_min,
    real_max,
    real_add,
};

constexpr bool is_swap_loop(AtomicOp op) { return op >= AtomicOp::signed_min; }

struct Atomic {
    AtomicOp op;
    uint8_t width;
    uint64_t operand = 0;
    uint64_t expected = 0;
};

// As in reductions, a NaN wins, and -0 is below +0.
template <class Real>
bool replaces_real(Real old, Real operand, bool is_max) {
    if (std::isnan(old) || std::isnan(operand)) return !std::isnan(old);
    if (old == operand) return std::signbit(old) == is_max;
    return (old < operand) == is_max;
}

// What an operation that is a loop makes of a word.
template <class Word>
[[gnu::always_inline]] inline Word updated(Word old, AtomicOp op, Word operand) {
    using Signed = std::make_signed_t<Word>;
    using Real = std::conditional_t<sizeof(Word) == sizeof(double), double, float>;
    const auto old_real = std::bit_cast<Real>(old);
    const auto real = std::bit_cast<Real>(operand);
    switch (op) {
        case AtomicOp::signed_min: return static_cast<Signed>(operand) < static_cast<Signed>(old) ? operand : old;
        case AtomicOp::signed_max: return static_cast<Signed>(operand) > static_cast<Signed>(old) ? operand : old;
        case AtomicOp::unsigned_min: return operand < old ? operand : old;
        case AtomicOp::unsigned_max: return operand > old ? operand : old;
        case AtomicOp::real_add: return std::bit_cast<Word>(old_real + real);
        default: return replaces_real(old_real, real, op == AtomicOp::real_max) ? operand : old;
    }
}

// A word that stays as it is, as most do under a minimum, is only read: its cache line stays shared.
template <class Word>
[[gnu::always_inline]] inline Word execute_swap_loop(Word* word, AtomicOp op, Word operand) {
    for (Word old = __atomic_load_n(word, __ATOMIC_ACQUIRE);;) {
        const Word next = updated(old, op, operand);
        if (next == old || __atomic_compare_exchange_n(word, &old, next, true, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
            return old;
    }
}

// Returns the word's earlier value; a store returns zero.
template <class Word>
[[gnu::always_inline]] inline Word execute(Word* word, AtomicOp op, Word operand, Word expected) {
    switch (op) {
        case AtomicOp::load: return __atomic_load_n(word, __ATOMIC_ACQUIRE);
        case AtomicOp::store: __atomic_store_n(word, operand, __ATOMIC_RELEASE); return 0;
        case AtomicOp::swap: return __atomic_exchange_n(word, operand, __ATOMIC_ACQ_REL);
        case AtomicOp::compare_swap:
            __atomic_compare_exchange_n(word, &expected, operand, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
            return expected;
        case AtomicOp::add: return __atomic_fetch_add(word, operand, __ATOMIC_ACQ_REL);
        case AtomicOp::bit_and: return __atomic_fetch_and(word, operand, __ATOMIC_ACQ_REL);
        case AtomicOp::bit_or: return __atomic_fetch_or(word, operand, __ATOMIC_ACQ_REL);
        case AtomicOp::bit_xor: return __atomic_fetch_xor(word, operand, __ATOMIC_ACQ_REL);
        default: return execute_swap_loop(word, op, operand);
    }
}

inline void store_word(void* to, uint64_t value, unsigned width) {
    if (width == 8) {
        store_bytes(to, value);
    } else {
        store_bytes(to, static_cast<uint32_t>(value));
    }
}

inline uint64_t load_word(const void* from, unsigned width) {
    return width == 8 ? load_bytes<uint64_t>(from) : load_bytes<uint32_t>(from);
}

// `fetched` may be null.
inline void execute(void* word, const Atomic& atomic, void* fetched) {
    const uint64_t old =
        atomic.width == 8 ? execute(static_cast<uint64_t*>(word), atomic.op, atomic.operand, atomic.expected)
                          : execute<uint32_t>(static_cast<uint32_t*>(word), atomic.op, atomic.operand, atomic.expected);
    if (fetched != nullptr) store_word(fetched, old, atomic.width);
}

// What it would leave in a word that holds `old`.
inline uint64_t result_of(const Atomic& atomic, uint64_t old) {
    auto narrow = static_cast<uint32_t>(old);
    execute(atomic.width == 8 ? static_cast<void*>(&old) : &narrow, atomic, nullptr);
    return atomic.width == 8 ? old : narrow;
}

}  // namespace quietus::spml
