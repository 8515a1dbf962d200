#include "shmem/collectives/fold.h"

#include <cmath>
#include <cstring>

namespace quietus {
namespace {

// IEEE 754's maximum and minimum, which do not depend on the order of their operands: a NaN wins, and -0 is below +0.
template <ReduceOp op, class T>
[[gnu::always_inline]] inline void choose_real(T& a, const T& b) {
    constexpr bool is_max = op == ReduceOp::max;
    T chosen = is_max ? (a < b ? b : a) : (b < a ? b : a);
    if constexpr (std::is_floating_point_v<T>) {
        if (a == b && std::signbit(a) == is_max) chosen = b;
        a = std::isnan(b) ? b : chosen;
    } else {
        // With the operands swapped, the choice differs only between zeros, or beside a NaN.
        using Bits = decltype(a < b);
        const T swapped = is_max ? (b < a ? a : b) : (a < b ? a : b);
        const Bits merged = is_max ? (Bits)chosen & (Bits)swapped : (Bits)chosen | (Bits)swapped;
        chosen = a == a ? (T)merged : a;  // NOLINT(misc-redundant-expression): false for a NaN
        a = b == b ? chosen : b;          // NOLINT(misc-redundant-expression)
    }
}

template <class T>
constexpr bool holds_reals = std::is_floating_point_v<T> || requires(T lanes) {
    requires std::is_floating_point_v<std::remove_reference_t<decltype(lanes[0])>>;
};

// For scalars and vectors alike. They are passed by reference, as a vector's calling convention depends on the target.
template <ReduceOp op, class T>
[[gnu::always_inline]] inline void combine(T& a, const T& b) {
    if constexpr (op == ReduceOp::bit_and) a = a & b;
    if constexpr (op == ReduceOp::bit_or) a = a | b;
    if constexpr (op == ReduceOp::bit_xor) a = a ^ b;
    if constexpr ((op == ReduceOp::max || op == ReduceOp::min) && holds_reals<T>) {
        choose_real<op>(a, b);
    } else if constexpr (op == ReduceOp::max) {
        a = a < b ? b : a;
    } else if constexpr (op == ReduceOp::min) {
        a = b < a ? b : a;
    }
    if constexpr (op == ReduceOp::sum) a = a + b;
    if constexpr (op == ReduceOp::prod && std::is_same_v<T, uint16_t>) {
        a = unsigned{a} * b;  // it would be promoted to a signed int
    } else if constexpr (op == ReduceOp::prod) {
        a = a * b;
    }
}

// Folds as many whole units as there are from `done` on, and returns how far it got.
template <class Unit, ReduceOp op>
[[gnu::always_inline]] inline size_t fold_units(char* out, const char* a, const char* b, size_t done, size_t bytes) {
    for (; bytes - done >= sizeof(Unit); done += sizeof(Unit)) {
        Unit left;
        Unit right;
        std::memcpy(&left, a + done, sizeof left);
        std::memcpy(&right, b + done, sizeof right);
        combine<op>(left, right);
        std::memcpy(out + done, &left, sizeof left);
    }
    return done;
}

template <class T, ReduceOp op, size_t width>
[[gnu::always_inline]] inline size_t fold_vectors(char* out, const char* a, const char* b, size_t bytes) {
    typedef T Vector __attribute__((vector_size(width)));
    return fold_units<Vector, op>(out, a, b, 0, bytes);
}

#if defined(__x86_64__)
template <class T, ReduceOp op>
[[gnu::target("avx512f,avx512bw,avx512dq")]] size_t fold_avx512(char* out, const char* a, const char* b, size_t bytes) {
    return fold_vectors<T, op, 64>(out, a, b, bytes);
}

template <class T, ReduceOp op>
[[gnu::target("avx2")]] size_t fold_avx2(char* out, const char* a, const char* b, size_t bytes) {
    return fold_vectors<T, op, 32>(out, a, b, bytes);
}

template <class T, ReduceOp op>
size_t fold_widest(char* out, const char* a, const char* b, size_t bytes) {
    if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq"))
        return fold_avx512<T, op>(out, a, b, bytes);
    if (__builtin_cpu_supports("avx2")) return fold_avx2<T, op>(out, a, b, bytes);
    return fold_vectors<T, op, 16>(out, a, b, bytes);
}
#else
template <class T, ReduceOp op>
size_t fold_widest(char* out, const char* a, const char* b, size_t bytes) {
    return fold_vectors<T, op, 16>(out, a, b, bytes);
}
#endif

// x87 arithmetic leaves six bytes of each long double unwritten, and results must have the same bits everywhere.
template <class T>
void clear_padding(char* out, size_t count) {
    constexpr size_t x87_bytes = 10;
    if constexpr (std::is_same_v<T, long double> && __LDBL_MANT_DIG__ == 64) {
        for (size_t i = 0; i < count; i++) std::memset(out + i * sizeof(T) + x87_bytes, 0, sizeof(T) - x87_bytes);
    }
}

}  // namespace

template <class T, ReduceOp op>
void fold(void* out, const void* a, const void* b, size_t count) {
    auto* to = static_cast<char*>(out);
    const auto* left = static_cast<const char*>(a);
    const auto* right = static_cast<const char*>(b);
    if constexpr (op == ReduceOp::sum && std::is_same_v<T, float _Complex>)
        return fold<float, op>(out, a, b, 2 * count);
    if constexpr (op == ReduceOp::sum && std::is_same_v<T, double _Complex>)
        return fold<double, op>(out, a, b, 2 * count);
    const size_t bytes = count * sizeof(T);
    size_t done = 0;
    if constexpr (std::is_arithmetic_v<T> && !std::is_same_v<T, long double>) {
        if (bytes >= 64) done = fold_widest<T, op>(to, left, right, bytes);
    }
    fold_units<T, op>(to, left, right, done, bytes);
    clear_padding<T>(to, count);
}

#define FOLD(T, OP) template void fold<T, ReduceOp::OP>(void*, const void*, const void*, size_t);
#define ORDERED(T) FOLD(T, max) FOLD(T, min)
#define ARITHMETIC(T) FOLD(T, sum) FOLD(T, prod)
#define REAL(T) ORDERED(T) ARITHMETIC(T)
#define BITWISE(T) FOLD(T, bit_and) FOLD(T, bit_or) FOLD(T, bit_xor)
#define INTEGERS(BITS) ORDERED(int##BITS##_t) REAL(uint##BITS##_t) BITWISE(uint##BITS##_t)
INTEGERS(8)
INTEGERS(16)
INTEGERS(32)
INTEGERS(64)
REAL(float)
REAL(double)
REAL(long double)
ARITHMETIC(float _Complex)
ARITHMETIC(double _Complex)

}  // namespace quietus
