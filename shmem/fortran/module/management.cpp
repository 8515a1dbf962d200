// The module's symmetric pointer arrays, and its routines that take a string.
#include <algorithm>

#include "common/ending/ending.h"
#include "shmem/fortran/module/entry.h"
#include "shmem/fortran/strings.h"
#include "shmem/heap/heap.h"

namespace quietus::fortran::routines {
namespace {

void check_one_for_each_dimension(const Array& array, const Array* values, const char* name) {
    const size_t given = values != nullptr ? values->elements() : 0;
    if (given != static_cast<size_t>(array.rank))
        fail("the array has rank %d, but the size of %s is %zu", array.rank, name, given);
    if (values != nullptr) check_room(*values, name, given, elements(0));
}

}  // namespace

int allocate(Array& array, const Array* extents, const Array* lbounds) {
    check_one_for_each_dimension(array, extents, "extents");
    if (lbounds != nullptr) check_one_for_each_dimension(array, lbounds, "lbounds");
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
