// A tool that overrides a few routines, written as the specification shows. PE 0 prints its counts at finalize.
#include <pshmem.h>
#include <stdio.h>

static int puts_seen, barriers, quiets, mallocs, syncs, waits, ranks, controls;

void shmem_long_p(long* dest, long value, int pe) {
    puts_seen++;
    pshmem_long_p(dest, value, pe);
}

void shmem_barrier_all(void) {
    barriers++;
    pshmem_barrier_all();
}

void shmem_quiet(void) {
    quiets++;
    pshmem_quiet();
}

void* shmem_malloc(size_t size) {
    mallocs++;
    return pshmem_malloc(size);
}

void shmem_sync(int start, int log_stride, int size, long* psync) {
    syncs++;
    pshmem_sync(start, log_stride, size, psync);
}

// The parentheses keep the C11 generic of the same name from expanding.
void(shmem_wait_until)(long* ivar, int cmp, long cmp_value) {
    waits++;
    pshmem_wait_until(ivar, cmp, cmp_value);
}

int _my_pe(void) {
    ranks++;
    return p_my_pe();
}

void shmem_pcontrol(int level, ...) { controls += level; }

void shmem_finalize(void) {
    const int pe = pshmem_my_pe();
    pshmem_finalize();
    if (pe != 0) return;
    printf("p=%d barrier_all=%d quiet=%d malloc=%d sync=%d wait_until=%d my_pe=%d pcontrol=%d\n", puts_seen, barriers,
           quiets, mallocs, syncs, waits, ranks, controls);
}
