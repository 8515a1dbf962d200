// An atomic operation as the routines make it, on a word of the operand's size.
#pragma once

#include <bit>

#include "shmem/api/routine.h"
#include "spml/quick_operations.h"

namespace quietus {

template <class T>
using WordOf = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;

template <class Word, spml::AtomicOp op, spml::Blocking blocking>
[[gnu::always_inline]] inline void checked_atomic(const void* dest, Word operand, Word expected, void* fetched, int pe,
                                                  shmem_ctx_t ctx, Site site) {
    const TargetedCall call(site, ctx, pe, sizeof(Word), dest);
    if (blocking == spml::Blocking::yes) spml::switch_if_forced();
    if constexpr (op == spml::AtomicOp::load) {
        if (is_constant(dest, sizeof(Word))) return store_bytes(fetched, load_bytes<Word>(dest));
    }
    call.operations().atomic(call.pe(), atomic_address(dest, sizeof(Word), sizeof(Word)),
                             {op, sizeof(Word), operand, expected}, fetched, blocking);
}

template <class Word, spml::AtomicOp op, spml::Blocking blocking>
[[gnu::always_inline]] inline bool atomic_quickly(const void* dest, Word operand, Word expected, void* fetched, int pe,
                                                  shmem_ctx_t ctx, Site site) {
    const auto atomic = [&](spml::Context & context, int target, spml::Address word) __attribute__((always_inline)) {
        return context.try_atomic(target, word, {op, sizeof(Word), operand, expected}, fetched, blocking);
    };
    return address_of(dest) % sizeof(Word) == 0 && try_quickly(ctx, pe, dest, sizeof(Word), site, atomic);
}

template <class Word, spml::AtomicOp op>
[[gnu::noinline]] void checked_update(const void* dest, Word operand, int pe, shmem_ctx_t ctx, Site site) {
    checked_atomic<Word, op, spml::Blocking::no>(dest, operand, 0, nullptr, pe, ctx, site);
}

template <class Word, spml::AtomicOp op>
[[gnu::noinline]] void slow_update(const void* dest, Word operand, int pe, shmem_ctx_t ctx, Site site) {
    if (!atomic_quickly<Word, op, spml::Blocking::no>(dest, operand, 0, nullptr, pe, ctx, site))
        checked_update<Word, op>(dest, operand, pe, ctx, site);
}

// An operation whose result nobody wants.
template <spml::AtomicOp op, class T, class Ctx>
[[gnu::always_inline]] inline void update(Ctx ctx, T* dest, std::type_identity_t<T> value, int pe, Here site) {
    using Word = WordOf<T>;
    if (Word* remote = nullptr; reach_atomically(ctx, pe, dest, remote)) [[likely]] {
        spml::execute<Word>(remote, op, std::bit_cast<Word>(value), 0);
        return;
    }
    slow_update<Word, op>(dest, std::bit_cast<Word>(value), pe, ctx.handle(), site);
}

}  // namespace quietus
