#include "shmem/fortran/module/array.h"

#include <algorithm>
#include <cinttypes>
#include <cstring>
#include <span>

#include "common/base/bits.h"
#include "common/ending/failure.h"
#include "shmem/fortran/entry.h"

namespace quietus::fortran {
namespace {

std::span<const Array::Dimension> dimensions_of(const Array& array) {
    return {array.dimensions.data(), static_cast<size_t>(array.rank)};
}

// Some versions of gfortran leave `span` undefined in an allocatable that was assigned the result of an intrinsic.
bool seems_to_be_components(const Array& array) {
    return array.rank != 0 && array.span > array.element_size && array.span <= INT32_MAX;
}

ptrdiff_t stride_of(const Array& array, const Array::Dimension& dimension) {
    return dimension.step * static_cast<ptrdiff_t>(seems_to_be_components(array) ? array.span : array.element_size);
}

// gfortran gives such an array the upper bound -1, whatever its lower bound is.
bool may_have_assumed_size(const Array& array) {
    return array.rank != 0 && dimensions_of(array).back().upper_bound == -1 && array.is_contiguous();
}

char* element_at(const Array& array, size_t index) {
    if (array.is_contiguous()) return array.start + index * array.element_size;
    char* place = array.start;
    for (const Array::Dimension& dimension : dimensions_of(array)) {
        place += static_cast<ptrdiff_t>(index % dimension.extent()) * stride_of(array, dimension);
        index /= dimension.extent();
    }
    return place;
}

}  // namespace

bool Array::is_symmetric() const { return fortran::is_symmetric(start); }

size_t Array::elements() const {
    size_t product = 1;
    for (const Dimension& dimension : dimensions_of(*this)) product *= std::max<ptrdiff_t>(dimension.extent(), 0);
    return product;
}

bool Array::is_contiguous() const {
    auto run = static_cast<ptrdiff_t>(element_size);
    for (const Dimension& dimension : dimensions_of(*this)) {
        if (dimension.extent() != 1 && stride_of(*this, dimension) != run) return false;
        run *= dimension.extent();
    }
    return true;
}

int64_t Array::integer_at(size_t index) const {
    const char* place = element_at(*this, index);
    return element_size == sizeof(int32_t) ? load_bytes<int32_t>(place) : load_bytes<int64_t>(place);
}

void Array::set_integer(size_t index, int64_t value) const {
    char* place = element_at(*this, index);
    element_size == sizeof(int32_t) ? store_bytes(place, static_cast<int32_t>(value)) : store_bytes(place, value);
}

Array with_length(const Array& strings, size_t length) {
    Array array{};
    std::memcpy(&array, &strings, offsetof(Array, dimensions) + dimensions_of(strings).size_bytes());
    array.element_size = length;
    return array;
}

size_t not_negative(int64_t value, const char* name) {
    if (value < 0) fail("%s is %" PRId64 "; it must not be negative", name, value);
    return static_cast<size_t>(value);
}

int narrow(int64_t value, const char* name) {
    if (value != static_cast<int>(value)) fail("%s is %" PRId64 ", which does not fit in 4 bytes", name, value);
    return static_cast<int>(value);
}

size_t check_room(const Array& array, const char* name, size_t units, Count count) {
    if (units == 0) return 0;
    if (array.start == nullptr) fail("%s is not allocated, or is a pointer that is not associated", name);
    if (seems_to_be_components(array) && !array.is_symmetric()) {
        fail(
            "the compiler does not say reliably where the elements of %s are; if it points to components, pass a copy, "
            "and if it is allocatable, ALLOCATE it before the first assignment",
            name);
    }
    const size_t bytes = times(units, count.unit(array));
    if (bytes > PTRDIFF_MAX) fail("the call needs more of %s than any array can hold", name);
    // To a routine for bytes, gfortran describes a string that is not a variable as at most one byte.
    if (count.is_in_bytes && array.rank == 0 && array.element_size <= 1) return bytes;
    if (may_have_assumed_size(array)) return bytes;
    const size_t room = count.is_in_bytes ? times(array.elements(), array.element_size) : array.elements();
    if (units > room) {
        fail("the call needs %zu %s of %s, which has %zu%s", units, count.is_in_bytes ? "bytes" : "elements", name,
             room, array.rank == 0 ? "; to start at an element of an array, pass a section such as a(i:)" : "");
    }
    return bytes;
}

void check_same_length(const Array& dest, const Array& source, Count count) {
    if (count.unit(dest) == count.unit(source)) return;
    fail("the strings of dest have length %zu and those of source %zu; the lengths must be equal", dest.element_size,
         source.element_size);
}

size_t span_of_blocks(size_t block, size_t count, int64_t stride, const char* name) {
    if (block == 0 || count == 0) return 0;
    if (stride < 0 || static_cast<size_t>(stride) < block)
        fail("the stride %s is %" PRId64 "; it must be at least %zu", name, stride, block);
    return std::min<size_t>(times(count - 1, stride), PTRDIFF_MAX) + block;
}

Cursor::Cursor(const Array& array) : start_of_run_(array.start), run_(array.element_size) {
    if (array.is_contiguous()) {
        run_ = PTRDIFF_MAX;
        return;
    }
    for (const Array::Dimension& dimension : dimensions_of(array)) {
        const auto extent = static_cast<size_t>(dimension.extent());
        const ptrdiff_t step = stride_of(array, dimension);
        Level* const last = depth_ != 0 ? &levels_[depth_ - 1] : nullptr;
        if (extent == 1) continue;
        if (last == nullptr && step == static_cast<ptrdiff_t>(run_)) {
            run_ *= extent;
        } else if (last != nullptr && step == last->stride * static_cast<ptrdiff_t>(last->extent)) {
            last->extent *= extent;
        } else {
            levels_[depth_++] = {extent, step, 0};
        }
    }
}

// A block is either a part of a run, or a whole one.
size_t Cursor::blocks_in_step(size_t block) const {
    return block < run_ ? (run_ - offset_) / block : levels_[0].extent - levels_[0].index;
}

ptrdiff_t Cursor::stride(size_t block) const {
    return block < run_ ? static_cast<ptrdiff_t>(block) : levels_[0].stride;
}

void Cursor::advance(size_t block, size_t count) {
    offset_ += block * count;
    size_t steps = offset_ / run_;
    offset_ %= run_;
    for (Level& level : std::span(levels_.data(), depth_)) {
        const size_t index = (level.index + steps) % level.extent;
        start_of_run_ += (static_cast<ptrdiff_t>(index) - static_cast<ptrdiff_t>(level.index)) * level.stride;
        steps = (level.index + steps) / level.extent;
        level.index = index;
    }
}

Piece next_piece(Cursor& dest, Cursor& source, size_t bytes) {
    const size_t block = std::min({dest.run_ - dest.offset_, source.run_ - source.offset_, bytes});
    const size_t count = std::min({dest.blocks_in_step(block), source.blocks_in_step(block), bytes / block});
    Piece piece{dest.start_of_run_ + dest.offset_,
                source.start_of_run_ + source.offset_,
                block,
                count,
                dest.stride(block),
                source.stride(block)};
    if (piece.dest_stride < 0 && piece.source_stride < 0) {
        const auto last = static_cast<ptrdiff_t>(count - 1);
        piece.dest += last * piece.dest_stride;
        piece.source += last * piece.source_stride;
        piece.dest_stride = -piece.dest_stride;
        piece.source_stride = -piece.source_stride;
    }
    dest.advance(block, count);
    source.advance(block, count);
    return piece;
}

void copy_elements(const Cursor& dest, const Cursor& source, size_t bytes) {
    for_each_piece(dest, source, bytes, [](const Piece& piece) {
        piece.for_each_block([&](char* to, const char* from) { std::memcpy(to, from, piece.block); });
    });
}

}  // namespace quietus::fortran
