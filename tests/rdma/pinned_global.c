/* The device pins a global before init, as it does for an MPI window. The global must stay on that page. */
#include <fcntl.h>
#include <infiniband/verbs.h>

#include "check.h"

static long window[4096];

/* The page map gives a privileged process the number of the physical page. */
static uint64_t page_of(const void* address) {
    uint64_t entry = 0;
    const int map = open("/proc/self/pagemap", O_RDONLY);
    CHECK(pread(map, &entry, sizeof entry, (off_t)((uintptr_t)address / getpagesize() * sizeof entry)) > 0);
    close(map);
    return entry & ((1ULL << 55) - 1);
}

int main(void) {
    struct ibv_pd* domain = ibv_alloc_pd(ibv_open_device(ibv_get_device_list(NULL)[0]));
    window[2048] = 7;
    CHECK(ibv_reg_mr(domain, window, sizeof window, IBV_ACCESS_LOCAL_WRITE) != NULL);
    const uint64_t pinned = page_of(&window[2048]);
    shmem_init();
    check_pe_count();
    CHECK(shmem_long_g(&window[2048], 1) == 7 && window[2048] == 7);
    CHECK(pinned != 0 && page_of(&window[2048]) == pinned);
    shmem_finalize();
    return 0;
}
