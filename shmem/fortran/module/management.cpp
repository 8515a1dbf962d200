// The module's symmetric pointer arrays, and its routines that take a string.
#include <algorithm>

#include "common/ending/ending.h"
#include "shmem/fortran/module/entry.h"
#include "shmem/fortran/strings.h"
#include "shmem/heap/heap.h"

namespace quietus::fortran::routines {
namespace {

size_t size_of(const Array* values, const char* name) {
    const size_t size = values != nullptr ? values->elements() : 0;
    if (size != 0) check_room(*values, name, size, elements(0));
    return size;
}

void check_one_for_each_dimension(int rank, size_t given, const char* name) {
    if (given != static_cast<size_t>(rank)) fail("the array has rank %d, but the size of %s is %zu", rank, name, given);
}

// gfortran describes a pointer that is null, and a local one, which may be marked by a span of 0. A component that
// was never associated holds whatever lay in its memory.
bool is_described(const Array& array, Array::Type type, size_t element_size) {
    return array.start == nullptr || (array.span == 0 && array.type == type && array.element_size == element_size);
}

}  // namespace

int allocate(Array& array, Array::Type type, size_t element_size, const Array* extents, const Array* lbounds) {
    const size_t rank = size_of(extents, "extents");
    if (is_described(array, type, element_size)) check_one_for_each_dimension(array.rank, rank, "extents");
    if (rank > Array::largest_rank) fail("the size of extents is %zu; it must be the array's rank", rank);
    array.element_size = element_size;
    array.version = array.attribute = 0;
    array.rank = static_cast<int8_t>(rank);
    array.type = type;
    if (lbounds != nullptr) check_one_for_each_dimension(array.rank, size_of(lbounds, "lbounds"), "lbounds");
    size_t count = 1;
    size_t offset = 0;
    for (int i = 0; i < array.rank; i++) {
        const int64_t extent = std::max<int64_t>(extents->integer_at(i), 0);  // as ALLOCATE has it
        const int64_t first = lbounds != nullptr ? lbounds->integer_at(i) : 1;
        array.dimensions[i] = {static_cast<ptrdiff_t>(count), first, first + (extent - 1)};
        offset -= first * count;
        count = times(count, extent);
    }
    array.offset = static_cast<ptrdiff_t>(offset);
    array.span = array.element_size;
    // An empty array is associated too.
    array.start = static_cast<char*>(pshmem_calloc(1, std::max<size_t>(times(count, array.element_size), 1)));
    return array.start != nullptr ? 0 : 1;
}

void deallocate(Array& array) {
    if (array.start == nullptr) fail("the pointer is not associated");
    if (phase() == Phase::running && !is_heap_block(array.start))
        fail("the pointer's target is not an array from shmemx_allocate, or has been deallocated");
    pshmem_free(array.start);
    array.start = nullptr;
}

void info_get_name(char* name, size_t length) { copy_vendor_name(name, length); }
void region_begin(const char* name, size_t length) { pshmemx_region_begin(without_padding(name, length).c_str()); }
void region_end(const char* name, size_t length) { pshmemx_region_end(without_padding(name, length).c_str()); }

}  // namespace quietus::fortran::routines
