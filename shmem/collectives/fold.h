// The arithmetic of reductions, vectorized for the widest instructions that the processor has.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "shmem/collectives/signature.h"

namespace quietus {

// out[i] = a[i] op b[i]. `out` may be `a` or `b`, but may not overlap them otherwise.
using Fold = void (*)(void* out, const void* a, const void* b, size_t count);

// Defined for the types that `fold_for` chooses.
template <class T, ReduceOp op>
void fold(void* out, const void* a, const void* b, size_t count);

// Integers that fold alike share their code. Unsigned arithmetic also makes overflow wrap.
template <class T, ReduceOp op>
constexpr Fold fold_for() {
    if constexpr (std::is_integral_v<T>) {
        using Wide = std::conditional_t<sizeof(T) == 4, int32_t, int64_t>;
        using Signed = std::conditional_t<sizeof(T) == 1, int8_t, std::conditional_t<sizeof(T) == 2, int16_t, Wide>>;
        constexpr bool sign_matters = std::is_signed_v<T> && (op == ReduceOp::max || op == ReduceOp::min);
        return fold<std::conditional_t<sign_matters, Signed, std::make_unsigned_t<Signed>>, op>;
    } else {
        return fold<T, op>;
    }
}

}  // namespace quietus
