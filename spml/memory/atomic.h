// An atomic operation on a word of 4 or 8 bytes, and how a CPU executes it.
#pragma once

#include <cstdint>

#include "common/bits.h"

namespace quietus::spml {

enum class AtomicOp : uint8_t { load, store, swap, compare_swap, add, bit_and, bit_or, bit_xor };

struct Atomic {
    AtomicOp op;
    uint8_t width;
    uint64_t operand = 0;
    uint64_t expected = 0;
};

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
    }
    __builtin_unreachable();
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

}  // namespace quietus::spml
