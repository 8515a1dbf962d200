// An argument of any rank, and the ways to reach its elements when they do not lie side by side.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace quietus::fortran {

// gfortran's own descriptor. The standard one of BIND(C) will not do: gfortran fills it with wrong strides for an
// allocatable that was assigned the result of RESHAPE or its like, and -std=f2018 allows no default LOGICAL there.
struct Array {
    struct Dimension {
        ptrdiff_t step;  // in units of `span`
        ptrdiff_t lower_bound;
        ptrdiff_t upper_bound;

        ptrdiff_t extent() const { return upper_bound - lower_bound + 1; }
    };
    enum Type : int8_t { integer = 1, logical, real, complex, derived, character };
    static constexpr int largest_rank = 15;

    char* start;
    ptrdiff_t offset;  // of the element whose indices are all 0
    size_t element_size;
    int version;
    int8_t rank;
    Type type;
    int16_t attribute;
    size_t span;                                     // larger than an element in a pointer to components
    std::array<Dimension, largest_rank> dimensions;  // only `rank` of them exist

    bool is_symmetric() const;
    // gfortran passes a section of components, such as a%x, as a copy. It counts the copy's elements from 0.
    bool may_be_a_copy() const { return rank != 0 && dimensions[0].lower_bound == 0 && !is_symmetric(); }
    size_t elements() const;
    bool is_contiguous() const;
    // Of an array of integers, in array element order.
    int64_t integer_at(size_t index) const;
    void set_integer(size_t index, int64_t value) const;
};

// The descriptor of a single string, such as a constant or a substring, may give a wrong size.
Array with_length(const Array& strings, size_t length);

// The `nelems` of a call, which the routines with "mem" in their names count in bytes.
struct Count {
    int64_t number;
    bool is_in_bytes;

    size_t unit(const Array& array) const { return is_in_bytes ? 1 : array.element_size; }
};

// These end the job with a message that gives the argument's `name`.
size_t not_negative(int64_t value, const char* name);
int narrow(int64_t value, const char* name);
// Returns the size in bytes of `units`, which the array must have room for.
size_t check_room(const Array& array, const char* name, size_t units, Count count);
void check_same_length(const Array& dest, const Array& source, Count count);

// The product, or SIZE_MAX, which no array has room for.
inline size_t times(size_t a, size_t b) { return __builtin_mul_overflow(a, b, &a) ? SIZE_MAX : a; }
// The elements from the first of `count` blocks to the end of the last.
size_t span_of_blocks(size_t block, size_t count, int64_t stride, const char* name);

// `count` blocks of `block` bytes, to be copied. A stride may be negative.
struct Piece {
    char* dest;
    const char* source;
    size_t block;
    size_t count;
    ptrdiff_t dest_stride;
    ptrdiff_t source_stride;

    bool ascends() const { return dest_stride > 0 && source_stride > 0; }
    template <class Visit>
    void for_each_block(const Visit& visit) const {
        for (ptrdiff_t i = 0; i < static_cast<ptrdiff_t>(count); i++) {
            visit(dest + i * dest_stride, source + i * source_stride);
        }
    }
};

// A place in an array, which moves in array element order. The array is seen as runs of contiguous bytes.
class Cursor {
public:
    explicit Cursor(const Array& array);
    explicit Cursor(char* contiguous) : start_of_run_(contiguous), run_(PTRDIFF_MAX) {}

    // The longest regular piece from both places on, of at most `bytes`. Moves both past it.
    friend Piece next_piece(Cursor& dest, Cursor& source, size_t bytes);

private:
    struct Level {
        size_t extent;
        ptrdiff_t stride;
        size_t index;
    };

    size_t blocks_in_step(size_t block) const;
    ptrdiff_t stride(size_t block) const;
    void advance(size_t block, size_t count);

    char* start_of_run_;
    size_t run_;
    size_t offset_ = 0;
    int depth_ = 0;
    std::array<Level, Array::largest_rank> levels_{};
};

template <class Visit>
void for_each_piece(Cursor dest, Cursor source, size_t bytes, const Visit& visit) {
    while (bytes != 0) {
        const Piece piece = next_piece(dest, source, bytes);
        bytes -= piece.block * piece.count;
        visit(piece);
    }
}

void copy_elements(const Cursor& dest, const Cursor& source, size_t bytes);

}  // namespace quietus::fortran
