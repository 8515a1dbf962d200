#include "spml/copy.h"

namespace quietus::spml {
namespace {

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
