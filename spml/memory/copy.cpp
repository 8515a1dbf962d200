#include "spml/memory/copy.h"

#include <unistd.h>

#if defined(__x86_64__)
#include <emmintrin.h>
#endif

#include "common/system/cpu.h"

namespace quietus::spml {
namespace {

#if defined(__x86_64__) && defined(_SC_LEVEL3_CACHE_SIZE)
bool outgrows_cache(size_t bytes) {
    static const long cache_size = sysconf(_SC_LEVEL3_CACHE_SIZE);
    return cache_size > 0 && bytes >= static_cast<size_t>(cache_size) / 4;  // it holds the sources too, and more
}

void stream_lines(char* to, const char* from, size_t bytes) {
#pragma GCC unroll 4
    for (size_t done = 0; done < bytes; done += sizeof(__m128i)) {
        _mm_stream_si128(reinterpret_cast<__m128i*>(to + done), load_bytes<__m128i>(from + done));
    }
    _mm_sfence();  // a release does not order these stores
}
#else
// Other processors notice by themselves that whole lines are being written.
bool outgrows_cache(size_t /*bytes*/) { return false; }
void stream_lines(char* to, const char* from, size_t bytes) { std::memcpy(to, from, bytes); }
#endif

// A `fixed_block` of zero takes the size from the shape.
template <size_t fixed_block>
void copy_blocks(char* to, const char* from, Strided shape) {
#pragma GCC unroll 4
    for (size_t i = 0; i < shape.count; i++) {
        std::memmove(to + i * shape.dest_stride, from + i * shape.source_stride,
                     fixed_block != 0 ? fixed_block : shape.block);
    }
}

}  // namespace

void copy_part(void* dest, const void* source, size_t bytes, size_t whole) {
    if (bytes < 4 * kibibyte || !outgrows_cache(whole)) return copy(dest, source, bytes);
    auto* to = static_cast<char*>(dest);
    const auto* from = static_cast<const char*>(source);
    const size_t head = round_up(address_of(to), cache_line) - address_of(to);
    const size_t tail = head + round_down(bytes - head, cache_line);
    copy(to, from, head);
    stream_lines(to + head, from + head, tail - head);
    copy(to + tail, from + tail, bytes - tail);
}

void copy_strided(void* dest, const void* source, const Strided& shape) {
    auto* to = static_cast<char*>(dest);
    const auto* from = static_cast<const char*>(source);
    if (shape.dest_stride == shape.block && shape.source_stride == shape.block) {
        return copy(to, from, shape.block * shape.count);
    }
    switch (shape.block) {
        case 1: return copy_blocks<1>(to, from, shape);
        case 2: return copy_blocks<2>(to, from, shape);
        case 4: return copy_blocks<4>(to, from, shape);
        case 8: return copy_blocks<8>(to, from, shape);
        case 16: return copy_blocks<16>(to, from, shape);
        default: return copy_blocks<0>(to, from, shape);
    }
}

}  // namespace quietus::spml
