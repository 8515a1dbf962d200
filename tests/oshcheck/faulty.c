/* Preloaded in front of the library, this is a network that delivers a non-blocking put as late as it may. FAULT names
 * what it gets wrong besides: fence, quiet, atomics, slow for a slow PE 2, or hang for one whose quiet never returns.
 */
#include <pshmem.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct {
    void* dest;
    const void* source;
    size_t bytes;
    int pe;
} late;

static int has_fault(const char* name) { return strcmp(getenv("FAULT"), name) == 0; }

static void deliver(void) {
    if (late.bytes != 0) pshmem_putmem(late.dest, late.source, late.bytes, late.pe);
    late.bytes = 0;
}

void shmem_putmem_nbi(void* dest, const void* source, size_t bytes, int pe) {
    deliver();
    late.dest = dest, late.source = source, late.bytes = bytes, late.pe = pe;
}

void shmem_fence(void) {
    if (!has_fault("fence")) deliver();
    pshmem_fence();
}

void shmem_quiet(void) {
    if (!has_fault("quiet")) deliver();
    if (has_fault("slow") && pshmem_my_pe() == 2) usleep(20000);
    while (has_fault("hang") && pshmem_my_pe() == 2) pause();
    pshmem_quiet();
}

void shmem_barrier_all(void) {
    deliver();
    pshmem_barrier_all();
}

uint64_t shmem_uint64_atomic_fetch_add(uint64_t* dest, uint64_t value, int pe) {
    if (!has_fault("atomics")) return pshmem_uint64_atomic_fetch_add(dest, value, pe);
    uint64_t old = pshmem_uint64_atomic_fetch(dest, pe);
    sched_yield();
    pshmem_uint64_atomic_set(dest, old + value, pe);
    pshmem_quiet();
    return old;
}
