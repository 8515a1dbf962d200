// Fortran: starting, ending and the queries.
#include <algorithm>
#include <array>
#include <cstring>
#include <string>

#include "shmem/fortran/entry.h"

namespace quietus::fortran {
namespace {

// A Fortran string has no terminator: it is padded with blanks, or cut, to the variable's length.
void copy_vendor_name(char* name, size_t length) {
    std::array<char, SHMEM_MAX_NAME_LEN> vendor{};
    pshmem_info_get_name(vendor.data());
    std::fill_n(name, length, ' ');
    std::copy_n(vendor.data(), std::min(length, std::strlen(vendor.data())), name);
}

std::string without_padding(const char* text, size_t length) {
    const std::string_view padded(text, length);
    return std::string(padded.substr(0, padded.find_last_not_of(' ') + 1));
}

}  // namespace

FORTRAN_ENTRY(void, shmem_init, (), pshmem_init())
FORTRAN_ENTRY(void, start_pes, (Integer npes), pstart_pes(npes))
FORTRAN_ENTRY(void, shmem_finalize, (), pshmem_finalize())
FORTRAN_ENTRY(void, shmem_global_exit, (Integer status), pshmem_global_exit(status))

FORTRAN_ENTRY(int, shmem_my_pe, (), return pshmem_my_pe())
FORTRAN_ENTRY(int, my_pe, (), return pshmem_my_pe())
FORTRAN_ENTRY(int, shmem_n_pes, (), return pshmem_n_pes())
FORTRAN_ENTRY(int, num_pes, (), return pshmem_n_pes())

FORTRAN_ENTRY(Logical, shmem_pe_accessible, (Integer pe), return pshmem_pe_accessible(pe) != 0)
FORTRAN_ENTRY(Logical, shmem_addr_accessible, (const void* addr, Integer pe),
              return pshmem_addr_accessible(addr, pe) != 0)
FORTRAN_ENTRY(void*, shmem_ptr, (const void* dest, Integer pe), return pshmem_ptr(dest, pe))

FORTRAN_ENTRY(void, shmem_info_get_version, (int* major, int* minor), pshmem_info_get_version(major, minor))
FORTRAN_ENTRY(void, shmem_info_get_name, (char* name, size_t length), copy_vendor_name(name, length))

FORTRAN_ENTRY(void, shmem_pcontrol, (Integer level), pshmem_pcontrol(level))
FORTRAN_ENTRY(void, shmemx_region_begin, (const char* name, size_t length),
              pshmemx_region_begin(without_padding(name, length).c_str()))
FORTRAN_ENTRY(void, shmemx_region_end, (const char* name, size_t length),
              pshmemx_region_end(without_padding(name, length).c_str()))

// Caches are coherent on every machine that UCX runs on, so the specification lets these do nothing.
FORTRAN_ENTRY(void, shmem_clear_cache_inv, (), return )
FORTRAN_ENTRY(void, shmem_set_cache_inv, (), return )
FORTRAN_ENTRY(void, shmem_set_cache_line_inv, (void* /*dest*/), return )
FORTRAN_ENTRY(void, shmem_udcflush, (), return )
FORTRAN_ENTRY(void, shmem_udcflush_line, (void* /*dest*/), return )

}  // namespace quietus::fortran
