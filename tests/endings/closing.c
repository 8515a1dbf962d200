/* Finalizes again and again while one PE is slow to close its endpoints. The others' timers fire meanwhile, and must
 * send nothing more, since a closed endpoint is freed memory. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdatomic.h>

#include "cases.h"

enum { CYCLES = 12, SLOW_CLOSE_US = 10000 };

static atomic_int closes, sends, late_sends;

typedef void* (*Close)(void*, const void*);
void* ucp_ep_close_nbx(void* endpoint, const void* parameters) {
    Close real = NULL;
    *(void**)&real = dlsym(RTLD_NEXT, "ucp_ep_close_nbx");
    if (closes++ == 0 && me == last) usleep(SLOW_CLOSE_US);
    return real(endpoint, parameters);
}

typedef void* (*Send)(void*, unsigned, const void*, size_t, const void*, size_t, const void*);
void* ucp_am_send_nbx(void* endpoint, unsigned id, const void* header, size_t header_size, const void* data,
                      size_t size, const void* parameters) {
    Send real = NULL;
    *(void**)&real = dlsym(RTLD_NEXT, "ucp_am_send_nbx");
    sends++;
    if (closes != 0) late_sends++;
    return real(endpoint, id, header, header_size, data, size, parameters);
}

int main(void) {
    for (int cycle = 0; cycle < CYCLES; cycle++) {
        closes = sends = 0;
        init();
        shmem_barrier_all();
        shmem_finalize();
        CHECK(closes > 0 && sends > 0 && late_sends == 0);
    }
    return 0;
}
