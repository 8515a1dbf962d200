// Remote memory access routines. Each is the direct path inline, and a call for everything else.
#include "shmem/api/routine.h"
#include "spml/quick_operations.h"

using namespace quietus;
using spml::Blocking;

namespace {

template <size_t size, Blocking blocking>
[[gnu::noinline]] void checked_put(void* dest, const void* source, size_t count, int pe, shmem_ctx_t ctx, Site site) {
    const TargetedCall call(site, ctx, pe, count * size, dest);
    const size_t bytes = size_of_array(count, size);
    if (bytes == 0) return;
    const spml::Address address = symmetric_address(dest, bytes);
    check_local_buffer(source, bytes, BufferUse::source);
    call.operations().put(call.pe(), address, source, bytes, blocking);
}

template <size_t size, Blocking blocking>
[[gnu::noinline]] void checked_get(void* dest, const void* source, size_t count, int pe, shmem_ctx_t ctx, Site site) {
    const TargetedCall call(site, ctx, pe, count * size, source);
    const size_t bytes = size_of_array(count, size);
    if (bytes == 0) return;
    check_local_buffer(dest, bytes, BufferUse::destination);
    if (blocking == Blocking::yes) spml::switch_if_forced();
    if (is_constant(source, bytes)) return spml::copy(dest, source, bytes);
    call.operations().get(call.pe(), dest, symmetric_address(source, bytes), bytes, blocking);
}

// Whether there is something to move, and no overflow to fear when the count is multiplied.
bool is_plausible(const void* buffer, size_t count) { return buffer != nullptr && count - 1 < UINT32_MAX; }

template <size_t size>
[[gnu::always_inline]] inline bool put_quickly(void* dest, const void* source, size_t count, int pe, shmem_ctx_t ctx,
                                               Site site) {
    const auto put = [&](spml::Context & context, int target, spml::Address address) __attribute__((always_inline)) {
        return context.try_put(target, address, source, count * size);
    };
    return is_plausible(source, count) && try_quickly(ctx, pe, dest, count * size, site, put);
}

template <size_t size, Blocking blocking>
[[gnu::always_inline]] inline bool get_quickly(void* dest, const void* source, size_t count, int pe, shmem_ctx_t ctx,
                                               Site site) {
    const auto get = [&](spml::Context & context, int target, spml::Address address) __attribute__((always_inline)) {
        return context.try_get(target, dest, address, count * size, blocking);
    };
    return is_plausible(dest, count) && try_quickly(ctx, pe, source, count * size, site, get);
}

template <size_t size, Blocking blocking>
[[gnu::noinline]] void slow_put(void* dest, const void* source, size_t count, int pe, shmem_ctx_t ctx, Site site) {
    if (!put_quickly<size>(dest, source, count, pe, ctx, site))
        checked_put<size, blocking>(dest, source, count, pe, ctx, site);
}

template <size_t size, Blocking blocking>
[[gnu::noinline]] void slow_get(void* dest, const void* source, size_t count, int pe, shmem_ctx_t ctx, Site site) {
    if (!get_quickly<size, blocking>(dest, source, count, pe, ctx, site))
        checked_get<size, blocking>(dest, source, count, pe, ctx, site);
}

template <class T>
[[gnu::noinline]] void checked_put_value(T* dest, T value, int pe, shmem_ctx_t ctx, Site site) {
    checked_put<sizeof(T), Blocking::yes>(dest, &value, 1, pe, ctx, site);
}

template <class T>
[[gnu::noinline]] void slow_put_value(T* dest, T value, int pe, shmem_ctx_t ctx, Site site) {
    if (!put_quickly<sizeof(T)>(dest, &value, 1, pe, ctx, site)) checked_put_value(dest, value, pe, ctx, site);
}

template <class T>
[[gnu::noinline]] T checked_get_value(const T* source, int pe, shmem_ctx_t ctx, Site site) {
    T value;
    checked_get<sizeof(T), Blocking::yes>(&value, source, 1, pe, ctx, site);
    return value;
}

template <class T>
[[gnu::noinline]] T slow_get_value(const T* source, int pe, shmem_ctx_t ctx, Site site) {
    T value{};
    return get_quickly<sizeof(T), Blocking::yes>(&value, source, 1, pe, ctx, site)
               ? value
               : checked_get_value(source, pe, ctx, site);
}

template <size_t size, Blocking blocking, class Ctx>
[[gnu::always_inline]] inline void put(Ctx ctx, void* dest, const void* source, size_t count, int pe, Here site) {
    char* remote = nullptr;
    if (reach<size>(ctx, pe, dest, count, remote) && source != nullptr) [[likely]] {
        return spml::copy(remote, source, count * size);
    }
    slow_put<size, blocking>(dest, source, count, pe, ctx.handle(), site);
}

template <size_t size, Blocking blocking, class Ctx>
[[gnu::always_inline]] inline void get(Ctx ctx, void* dest, const void* source, size_t count, int pe, Here site) {
    char* remote = nullptr;
    if (reach<size>(ctx, pe, source, count, remote) && dest != nullptr) [[likely]] {
        spml::copy(dest, remote, count * size);
        return acquire_fence();
    }
    slow_get<size, blocking>(dest, source, count, pe, ctx.handle(), site);
}

template <class T, class Ctx>
[[gnu::always_inline]] inline void put_value(Ctx ctx, T* dest, T value, int pe, Here site) {
    if (char* remote = nullptr; reach<sizeof(T)>(ctx, pe, dest, 1, remote)) [[likely]] {
        return store_bytes(remote, value);
    }
    slow_put_value(dest, value, pe, ctx.handle(), site);
}

template <class T, class Ctx>
[[gnu::always_inline]] inline T get_value(Ctx ctx, const T* source, int pe, Here site) {
    if (char* remote = nullptr; reach<sizeof(T)>(ctx, pe, source, 1, remote)) [[likely]] {
        const T value = load_bytes<T>(remote);
        acquire_fence();
        return value;
    }
    return slow_get_value(source, pe, ctx.handle(), site);
}

// In elements, as the user gives it.
struct Blocks {
    ptrdiff_t dest_stride;
    ptrdiff_t source_stride;
    size_t block;
    size_t count;
    size_t element_size;

    size_t bytes() const { return block * count * element_size; }
    bool is_empty() const { return block == 0 || count == 0; }
    spml::Strided checked() const {
        return {size_of_array(block, element_size), count,
                stride_in_bytes("destination", dest_stride, block, element_size),
                stride_in_bytes("source", source_stride, block, element_size)};
    }
};

[[gnu::noinline]] void put_blocks(shmem_ctx_t ctx, void* dest, const void* source, const Blocks& blocks, int pe,
                                  Site site) {
    const TargetedCall call(site, ctx, pe, blocks.bytes(), dest);
    if (blocks.is_empty()) return;
    const spml::Strided shape = blocks.checked();
    const spml::Address address = symmetric_address(dest, spml::extent(shape.block, shape.count, shape.dest_stride));
    check_local_blocks(source, shape.block, shape.count, shape.source_stride, BufferUse::source);
    call.operations().put_strided(call.pe(), address, source, shape);
}

[[gnu::noinline]] void get_blocks(shmem_ctx_t ctx, void* dest, const void* source, const Blocks& blocks, int pe,
                                  Site site) {
    const TargetedCall call(site, ctx, pe, blocks.bytes(), source);
    if (blocks.is_empty()) return;
    const spml::Strided shape = blocks.checked();
    const size_t source_extent = spml::extent(shape.block, shape.count, shape.source_stride);
    check_local_blocks(dest, shape.block, shape.count, shape.dest_stride, BufferUse::destination);
    spml::switch_if_forced();
    if (is_constant(source, source_extent)) return spml::copy_strided(dest, source, shape);
    call.operations().get_strided(call.pe(), dest, symmetric_address(source, source_extent), shape);
}

}  // namespace

// `OPERATION` is put or get, and `NAME` is how the routine's name spells it.
#define CONTIGUOUS(OPERATION, NAME, TYPE, SIZE)                                                      \
    ROUTINE_WITH_CONTEXT(void, NAME, (TYPE * dest, const TYPE* source, size_t nelems, int pe),       \
                         OPERATION<SIZE, Blocking::yes>(ctx, dest, source, nelems, pe, HERE))        \
    ROUTINE_WITH_CONTEXT(void, NAME##_nbi, (TYPE * dest, const TYPE* source, size_t nelems, int pe), \
                         OPERATION<SIZE, Blocking::no>(ctx, dest, source, nelems, pe, HERE))

#define STRIDED(OPERATION, ELEMENTS, BLOCKS, TYPE, SIZE)                                                         \
    ROUTINE_WITH_CONTEXT(void, ELEMENTS,                                                                         \
                         (TYPE * dest, const TYPE* source, ptrdiff_t dst, ptrdiff_t sst, size_t nelems, int pe), \
                         OPERATION(ctx.handle(), dest, source, {dst, sst, 1, nelems, SIZE}, pe, HERE))           \
    ROUTINE_WITH_CONTEXT(                                                                                        \
        void, BLOCKS,                                                                                            \
        (TYPE * dest, const TYPE* source, ptrdiff_t dst, ptrdiff_t sst, size_t bsize, size_t nblocks, int pe),   \
        OPERATION(ctx.handle(), dest, source, {dst, sst, bsize, nblocks, SIZE}, pe, HERE))

#define TYPED(TYPENAME, TYPE)                                                                                          \
    CONTIGUOUS(put, TYPENAME##_put, TYPE, sizeof(TYPE))                                                                \
    CONTIGUOUS(get, TYPENAME##_get, TYPE, sizeof(TYPE))                                                                \
    STRIDED(put_blocks, TYPENAME##_iput, TYPENAME##_ibput, TYPE, sizeof(TYPE))                                         \
    STRIDED(get_blocks, TYPENAME##_iget, TYPENAME##_ibget, TYPE, sizeof(TYPE))                                         \
    ROUTINE_WITH_CONTEXT(void, TYPENAME##_p, (TYPE * dest, TYPE value, int pe), put_value(ctx, dest, value, pe, HERE)) \
    ROUTINE_WITH_CONTEXT(TYPE, TYPENAME##_g, (const TYPE* source, int pe), get_value(ctx, source, pe, HERE))

#define SIZED(BITS)                                              \
    CONTIGUOUS(put, put##BITS, void, BITS / 8)                   \
    CONTIGUOUS(get, get##BITS, void, BITS / 8)                   \
    STRIDED(put_blocks, iput##BITS, ibput##BITS, void, BITS / 8) \
    STRIDED(get_blocks, iget##BITS, ibget##BITS, void, BITS / 8)

QUIETUS_RMA_TYPES(TYPED)
QUIETUS_RMA_SIZES(SIZED)
CONTIGUOUS(put, putmem, void, 1)
CONTIGUOUS(get, getmem, void, 1)
