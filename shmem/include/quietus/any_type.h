/*
 * The generic transfers and collectives for the C++ types that have no routine of their own. Each passes its elements
 * to the routine on bytes, which is the name that messages, the trace and the profile then give.
 */
#ifndef QUIETUS_ANY_TYPE_H
#define QUIETUS_ANY_TYPE_H

#include "compiler.h"
#include "constants.h"
#include "families.h"

#define QUIETUS_INLINE __attribute__((__always_inline__)) inline

/* The program may have included shmem.h inside extern "C". */
extern "C++" {

/* These assertions stand outside every macro, which keeps the compiler's message short. */
template <class Element_>
struct quietus_element {
    static_assert(__is_trivially_copyable(Element_), "OpenSHMEM moves only trivially copyable types");
    static constexpr size_t size = sizeof(Element_);
};

template <bool fits_>
struct quietus_transfer {
    static_assert(fits_,
                  "these arguments fit no form of the routine; dest and source must point to one trivially copyable "
                  "type, and dest not to const");
};

template <bool fits_>
struct quietus_reduction {
    static_assert(fits_,
                  "these arguments fit no form of the reduction; for a type or an operation of your own, use "
                  "shmemx::reduce from <shmemx.hpp>");
};

/* The same type, but not deduced. It leaves void and const elements without an overload. */
template <class Element_>
struct quietus_value {
    typedef Element_ type;
};
template <>
struct quietus_value<void> {};
template <class Element_>
struct quietus_value<const Element_> {};

/* A count or a stride that overflows becomes one that the library refuses. */
QUIETUS_INLINE size_t quietus_bytes(size_t count_, size_t size_) {
    return count_ > ~size_t() / size_ ? ~size_t() : count_ * size_;
}
QUIETUS_INLINE ptrdiff_t quietus_stride(ptrdiff_t stride_, size_t size_) {
    const ptrdiff_t most_ = static_cast<ptrdiff_t>(~size_t() / 2 / size_);
    return (stride_ > most_ ? most_ : stride_ < -most_ ? -most_ : stride_) * static_cast<ptrdiff_t>(size_);
}

/* shmem.h declares no extension under its own name. */
QUIETUS_API int quietus_alltoalls(shmem_team_t team, void* dest, const void* source, ptrdiff_t dst, ptrdiff_t sst,
                                  size_t nelems, size_t size) __asm__("shmemx_alltoalls_items");

/* clang-format off */

#define QUIETUS_BYTES(COUNT) quietus_bytes(COUNT, quietus_element<Element_>::size)
#define QUIETUS_STRIDES \
    quietus_stride(dst, quietus_element<Element_>::size), quietus_stride(sst, quietus_element<Element_>::size)
#define QUIETUS_DEST const_cast<Element_*>(dest)
#define QUIETUS_BUFFERS QUIETUS_DEST, source

/*
 * For each generic name, the body. NAME is the routine on bytes, and HANDLE its context or team. A routine that would
 * stride over single bytes gives way to one that takes blocks.
 */
#define QUIETUS_IN_BYTES_shmem_put(NAME, HANDLE) NAME(HANDLE##_ARGUMENT QUIETUS_BUFFERS, QUIETUS_BYTES(nelems), pe);
#define QUIETUS_IN_BYTES_shmem_get QUIETUS_IN_BYTES_shmem_put
#define QUIETUS_IN_BYTES_shmem_put_nbi QUIETUS_IN_BYTES_shmem_put
#define QUIETUS_IN_BYTES_shmem_get_nbi QUIETUS_IN_BYTES_shmem_put
#define QUIETUS_IN_BYTES_shmem_put_signal(NAME, HANDLE) \
    NAME(HANDLE##_ARGUMENT QUIETUS_BUFFERS, QUIETUS_BYTES(nelems), sig_addr, signal, sig_op, pe);
#define QUIETUS_IN_BYTES_shmem_put_signal_nbi QUIETUS_IN_BYTES_shmem_put_signal
#define QUIETUS_IN_BYTES_shmem_ibput(NAME, HANDLE) \
    NAME(HANDLE##_ARGUMENT QUIETUS_BUFFERS, QUIETUS_STRIDES, QUIETUS_BYTES(bsize), nblocks, pe);
#define QUIETUS_IN_BYTES_shmem_ibget QUIETUS_IN_BYTES_shmem_ibput
#define QUIETUS_IN_BYTES_shmem_iput(NAME, HANDLE) \
    HANDLE##_ROUTINE(ibput8)(HANDLE##_ARGUMENT QUIETUS_BUFFERS, QUIETUS_STRIDES, QUIETUS_BYTES(1), nelems, pe);
#define QUIETUS_IN_BYTES_shmem_iget(NAME, HANDLE) \
    HANDLE##_ROUTINE(ibget8)(HANDLE##_ARGUMENT QUIETUS_BUFFERS, QUIETUS_STRIDES, QUIETUS_BYTES(1), nelems, pe);
#define QUIETUS_IN_BYTES_shmem_broadcast(NAME, HANDLE) \
    return NAME(team, QUIETUS_BUFFERS, QUIETUS_BYTES(nelems), PE_root);
#define QUIETUS_IN_BYTES_shmem_collect(NAME, HANDLE) return NAME(team, QUIETUS_BUFFERS, QUIETUS_BYTES(nelems));
#define QUIETUS_IN_BYTES_shmem_fcollect QUIETUS_IN_BYTES_shmem_collect
#define QUIETUS_IN_BYTES_shmem_alltoall QUIETUS_IN_BYTES_shmem_collect
#define QUIETUS_IN_BYTES_shmem_alltoalls(NAME, HANDLE) \
    return quietus_alltoalls(team, QUIETUS_BUFFERS, dst, sst, nelems, QUIETUS_BYTES(1));

#define QUIETUS_NO_HANDLE_ARGUMENT
#define QUIETUS_CTX_HANDLE_ARGUMENT ctx,
#define QUIETUS_NO_HANDLE_ROUTINE(SUFFIX) shmem_##SUFFIX
#define QUIETUS_CTX_HANDLE_ROUTINE(SUFFIX) shmem_ctx_##SUFFIX

/* As in overloads.h, the pointer to volatile lets an overload of the program's own win. */
#define QUIETUS_ANY_TEMPLATE template <class Element_, class = typename quietus_value<Element_>::type> QUIETUS_INLINE
#define QUIETUS_FOR_ANY_TYPE(RESULT, GENERIC, NAME, HANDLE, ...) \
    QUIETUS_ANY_TEMPLATE RESULT GENERIC(HANDLE() volatile __VA_ARGS__) { QUIETUS_IN_BYTES_##GENERIC(NAME, HANDLE) }

#define QUIETUS_ONE_OF_ANY_TYPE(HANDLE)                                                                         \
    QUIETUS_ANY_TEMPLATE void shmem_p(HANDLE() volatile Element_* dest,                                         \
                                      const typename quietus_value<Element_>::type& value, int pe) {            \
        HANDLE##_ROUTINE(putmem)(HANDLE##_ARGUMENT QUIETUS_DEST, __builtin_addressof(value),                    \
                                 QUIETUS_BYTES(1), pe);                                                         \
    }                                                                                                           \
    QUIETUS_ANY_TEMPLATE Element_ shmem_g(HANDLE() const volatile Element_* source, int pe) {                   \
        alignas(Element_) unsigned char value_[sizeof(Element_)];                                               \
        HANDLE##_ROUTINE(getmem)(HANDLE##_ARGUMENT value_, const_cast<const Element_*>(source),                 \
                                 QUIETUS_BYTES(1), pe);                                                         \
        return static_cast<Element_&&>(*static_cast<Element_*>(static_cast<void*>(value_)));                    \
    }

/* An ellipsis ranks last. It stands in for the compiler's list of all the overloads that do not fit. */
#define QUIETUS_REFUSE(ASSERTION, GENERIC) \
    template <bool fits_ = false> int GENERIC(...) { return sizeof(ASSERTION<fits_>) == 0; }
#define QUIETUS_REFUSE_TRANSFER(RESULT, GENERIC, NAME, HANDLE, ...) \
    HANDLE##_ONCE(QUIETUS_REFUSE(quietus_transfer, GENERIC))
#define QUIETUS_REFUSE_REDUCTION(RESULT, GENERIC, ...) QUIETUS_REFUSE(quietus_reduction, GENERIC)
#define QUIETUS_NO_HANDLE_ONCE(...) __VA_ARGS__
#define QUIETUS_TEAM_HANDLE_ONCE(...) __VA_ARGS__
#define QUIETUS_CTX_HANDLE_ONCE(...)

QUIETUS_CONTIGUOUS_FAMILY(QUIETUS_FOR_ANY_TYPE, , mem, Element_)
QUIETUS_STRIDED_FAMILY(QUIETUS_FOR_ANY_TYPE, , 8, Element_)
QUIETUS_EXCHANGE_FAMILY(QUIETUS_FOR_ANY_TYPE, , mem, Element_)
QUIETUS_ONE_OF_ANY_TYPE(QUIETUS_NO_HANDLE)
QUIETUS_ONE_OF_ANY_TYPE(QUIETUS_CTX_HANDLE)

QUIETUS_RMA_FAMILY(QUIETUS_REFUSE_TRANSFER, any, void)
QUIETUS_EXCHANGE_FAMILY(QUIETUS_REFUSE_TRANSFER, , mem, void)
QUIETUS_BITWISE_REDUCE_FAMILY(QUIETUS_REFUSE_REDUCTION, any, void)
QUIETUS_MINMAX_REDUCE_FAMILY(QUIETUS_REFUSE_REDUCTION, any, void)
QUIETUS_ARITH_REDUCE_FAMILY(QUIETUS_REFUSE_REDUCTION, any, void)

/* clang-format on */
}

#endif
