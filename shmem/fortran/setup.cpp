// Fortran: starting, ending and the queries.
#include "shmem/fortran/entry.h"
#include "shmem/fortran/strings.h"

namespace quietus::fortran {

FORTRAN_ENTRY(void, shmem_init, (), pshmem_init())
FORTRAN_ENTRY(void, start_pes, (Integer npes), pstart_pes(npes))
FORTRAN_ENTRY(void, shmem_finalize, (), pshmem_finalize())
FORTRAN_ENTRY(void, shmem_global_exit, (Integer status), pshmem_global_exit(status))

FORTRAN_ENTRY(int, shmem_my_pe, (), return pshmem_my_pe())
FORTRAN_ENTRY(int, my_pe, (), return pshmem_my_pe())
FORTRAN_ENTRY(int, shmem_n_pes, (), return pshmem_n_pes())
FORTRAN_ENTRY(int, num_pes, (), return pshmem_n_pes())

FORTRAN_ENTRY(Logical4, shmem_pe_accessible, (Integer pe), return pshmem_pe_accessible(pe) != 0)
FORTRAN_ENTRY(Logical4, shmem_addr_accessible, (const void* addr, Integer pe),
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
