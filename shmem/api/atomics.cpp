// Atomic memory operations.
#include "shmem/api/atomic_call.h"

using namespace quietus;
using spml::AtomicOp;
using spml::Blocking;

namespace {

template <class Word, AtomicOp op>
[[gnu::noinline]] Word slow_fetch(const void* dest, Word operand, int pe, shmem_ctx_t ctx, Site site, Word expected) {
    std::array<Word, 2> old{};  // GCC cannot always tell that only one word is written
    if (!atomic_quickly<Word, op, Blocking::yes>(dest, operand, expected, old.data(), pe, ctx, site))
        checked_atomic<Word, op, Blocking::yes>(dest, operand, expected, old.data(), pe, ctx, site);
    return old[0];
}

template <class Word, AtomicOp op>
[[gnu::noinline]] void slow_fetch_later(void* fetched, const void* dest, Word operand, int pe, shmem_ctx_t ctx,
                                        Site site, Word expected) {
    if (fetched == nullptr) {
        const Call call(site);
        fail_on_null_buffer(sizeof(Word));
    }
    checked_atomic<Word, op, Blocking::no>(dest, operand, expected, fetched, pe, ctx, site);
}

template <AtomicOp op, class T, class Ctx>
[[gnu::always_inline]] inline T fetch(Ctx ctx, const T* dest, std::type_identity_t<T> value, int pe, Here site,
                                      T expected = 0) {
    using Word = WordOf<T>;
    const auto operand = std::bit_cast<Word>(value);
    if (Word* remote = nullptr; reach_atomically(ctx, pe, dest, remote)) [[likely]] {
        return std::bit_cast<T>(spml::execute(remote, op, operand, std::bit_cast<Word>(expected)));
    }
    return std::bit_cast<T>(slow_fetch<Word, op>(dest, operand, pe, ctx.handle(), site, std::bit_cast<Word>(expected)));
}

template <AtomicOp op, class T, class Ctx>
[[gnu::always_inline]] inline void fetch_later(Ctx ctx, T* fetched, const T* dest, std::type_identity_t<T> value,
                                               int pe, Here site, T expected = 0) {
    using Word = WordOf<T>;
    const auto operand = std::bit_cast<Word>(value);
    if (Word* remote = nullptr; reach_atomically(ctx, pe, dest, remote) && fetched != nullptr) [[likely]] {
        return store_bytes(fetched, spml::execute(remote, op, operand, std::bit_cast<Word>(expected)));
    }
    slow_fetch_later<Word, op>(fetched, dest, operand, pe, ctx.handle(), site, std::bit_cast<Word>(expected));
}

template <class T>
constexpr AtomicOp by_type(AtomicOp real, AtomicOp with_sign, AtomicOp without) {
    return std::is_floating_point_v<T> ? real : std::is_signed_v<T> ? with_sign : without;
}
template <class T>
constexpr AtomicOp min_of = by_type<T>(AtomicOp::real_min, AtomicOp::signed_min, AtomicOp::unsigned_min);
template <class T>
constexpr AtomicOp max_of = by_type<T>(AtomicOp::real_max, AtomicOp::signed_max, AtomicOp::unsigned_max);

}  // namespace

// The blocking and the non-blocking form. The variable arguments are the parameters between `dest` and `pe`.
#define FETCHING(NAME, TYPE, OP, CONST, VALUE, EXPECTED, ...)                                                      \
    ROUTINE_WITH_CONTEXT(TYPE, NAME, (CONST TYPE * dest __VA_OPT__(, ) __VA_ARGS__, int pe),                       \
                         fetch<AtomicOp::OP, TYPE>(ctx, dest, VALUE, pe, HERE, EXPECTED))                          \
    ROUTINE_WITH_CONTEXT(void, NAME##_nbi, (TYPE * fetched, CONST TYPE * dest __VA_OPT__(, ) __VA_ARGS__, int pe), \
                         fetch_later<AtomicOp::OP, TYPE>(ctx, fetched, dest, VALUE, pe, HERE, EXPECTED))

#define UPDATING(NAME, TYPE, OP)                                        \
    ROUTINE_WITH_CONTEXT(void, NAME, (TYPE * dest, TYPE value, int pe), \
                         update<AtomicOp::OP>(ctx, dest, value, pe, HERE))

#define EXTENDED(TYPENAME, TYPE)                                         \
    FETCHING(TYPENAME##_atomic_fetch, TYPE, load, const, 0, 0)           \
    FETCHING(TYPENAME##_atomic_swap, TYPE, swap, , value, 0, TYPE value) \
    UPDATING(TYPENAME##_atomic_set, TYPE, store)

#define STANDARD(TYPENAME, TYPE)                                                                       \
    FETCHING(TYPENAME##_atomic_compare_swap, TYPE, compare_swap, , value, cond, TYPE cond, TYPE value) \
    FETCHING(TYPENAME##_atomic_fetch_inc, TYPE, add, , 1, 0)                                           \
    FETCHING(TYPENAME##_atomic_fetch_add, TYPE, add, , value, 0, TYPE value)                           \
    UPDATING(TYPENAME##_atomic_add, TYPE, add)                                                         \
    ROUTINE_WITH_CONTEXT(void, TYPENAME##_atomic_inc, (TYPE * dest, int pe),                           \
                         update<AtomicOp::add>(ctx, dest, 1, pe, HERE))

#define BITWISE(TYPENAME, TYPE)                                                  \
    FETCHING(TYPENAME##_atomic_fetch_and, TYPE, bit_and, , value, 0, TYPE value) \
    FETCHING(TYPENAME##_atomic_fetch_or, TYPE, bit_or, , value, 0, TYPE value)   \
    FETCHING(TYPENAME##_atomic_fetch_xor, TYPE, bit_xor, , value, 0, TYPE value) \
    UPDATING(TYPENAME##_atomic_and, TYPE, bit_and)                               \
    UPDATING(TYPENAME##_atomic_or, TYPE, bit_or)                                 \
    UPDATING(TYPENAME##_atomic_xor, TYPE, bit_xor)

#define EXTENSION(STEM, VERB, TYPE, OP)                                                                               \
    PREFIXED_WITH_CONTEXT(shmemx_, void, STEM##VERB, (TYPE * dest, TYPE value, int pe),                               \
                          update<OP>(ctx, dest, value, pe, HERE))                                                     \
    PREFIXED_WITH_CONTEXT(shmemx_, TYPE, STEM##_fetch##VERB, (TYPE * dest, TYPE value, int pe),                       \
                          fetch<OP, TYPE>(ctx, dest, value, pe, HERE))                                                \
    PREFIXED_WITH_CONTEXT(shmemx_, void, STEM##_fetch##VERB##_nbi, (TYPE * fetched, TYPE * dest, TYPE value, int pe), \
                          fetch_later<OP, TYPE>(ctx, fetched, dest, value, pe, HERE))
#define MINMAX(TYPENAME, TYPE) \
    EXTENSION(TYPENAME##_atomic, _min, TYPE, min_of<TYPE>) EXTENSION(TYPENAME##_atomic, _max, TYPE, max_of<TYPE>)
#define FLOATING(TYPENAME, TYPE) EXTENSION(TYPENAME##_atomic, _add, TYPE, AtomicOp::real_add)

#define OLD_EXTENDED(TYPENAME, TYPE)                                           \
    ROUTINE(TYPE, shmem_##TYPENAME##_fetch, const TYPE* source, int pe) {      \
        return fetch<AtomicOp::load>(DefaultContext(), source, 0, pe, HERE);   \
    }                                                                          \
    ROUTINE(void, shmem_##TYPENAME##_set, TYPE* dest, TYPE value, int pe) {    \
        update<AtomicOp::store>(DefaultContext(), dest, value, pe, HERE);      \
    }                                                                          \
    ROUTINE(TYPE, shmem_##TYPENAME##_swap, TYPE* dest, TYPE value, int pe) {   \
        return fetch<AtomicOp::swap>(DefaultContext(), dest, value, pe, HERE); \
    }

#define OLD_STANDARD(TYPENAME, TYPE)                                                         \
    ROUTINE(TYPE, shmem_##TYPENAME##_cswap, TYPE* dest, TYPE cond, TYPE value, int pe) {     \
        return fetch<AtomicOp::compare_swap>(DefaultContext(), dest, value, pe, HERE, cond); \
    }                                                                                        \
    ROUTINE(TYPE, shmem_##TYPENAME##_finc, TYPE* dest, int pe) {                             \
        return fetch<AtomicOp::add>(DefaultContext(), dest, 1, pe, HERE);                    \
    }                                                                                        \
    ROUTINE(void, shmem_##TYPENAME##_inc, TYPE* dest, int pe) {                              \
        update<AtomicOp::add>(DefaultContext(), dest, 1, pe, HERE);                          \
    }                                                                                        \
    ROUTINE(TYPE, shmem_##TYPENAME##_fadd, TYPE* dest, TYPE value, int pe) {                 \
        return fetch<AtomicOp::add>(DefaultContext(), dest, value, pe, HERE);                \
    }                                                                                        \
    ROUTINE(void, shmem_##TYPENAME##_add, TYPE* dest, TYPE value, int pe) {                  \
        update<AtomicOp::add>(DefaultContext(), dest, value, pe, HERE);                      \
    }

QUIETUS_EXTENDED_AMO_TYPES(EXTENDED)
QUIETUS_AMO_TYPES(STANDARD)
QUIETUS_BITWISE_AMO_TYPES(BITWISE)
QUIETUS_EXTENDED_AMO_TYPES(MINMAX)
QUIETUS_FLOATING_AMO_TYPES(FLOATING)
QUIETUS_OLD_EXTENDED_AMO_TYPES(OLD_EXTENDED)
QUIETUS_OLD_AMO_TYPES(OLD_STANDARD)

// shmem.h declares it only where it may take the generic names.
extern "C" QUIETUS_API long shmem_swap(long* dest, long value, int pe);
ROUTINE(long, shmem_swap, long* dest, long value, int pe) {
    return fetch<AtomicOp::swap>(DefaultContext(), dest, value, pe, HERE);
}
