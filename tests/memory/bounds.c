// Accesses just outside a block, and buffers that are not there.
#include <sys/mman.h>

#include "usage.h"

static long* between_others(size_t count) {
    CHECK(shmem_calloc(count, sizeof(long)));
    long* block = shmem_calloc(count, sizeof(long));
    CHECK(shmem_calloc(count, sizeof(long)));
    return block;
}

// Three pages, of which the second has only these rights.
static char* with_gap(int rights) {
    char* pages = mmap(NULL, 3 * (size_t)getpagesize(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mprotect(pages + getpagesize(), getpagesize(), rights) == 0);
    return pages;
}

SCENARIO(put_past) {
    long* block = between_others(1000);
    PE_1(shmem_long_p(&block[1000], 7, 0));
}

SCENARIO(get_before) {
    long* block = between_others(1000);
    PE_1(shmem_long_g(&block[-1], 0));
}

SCENARIO(put_before_the_first) {
    long* block = shmem_malloc(64);
    PE_1(shmem_long_p(&block[-2], 7, 0));
}

SCENARIO(put_past_a_resized) {
    long* block = shmem_realloc(between_others(1000), 1008 * sizeof(long));
    PE_1(shmem_long_p(&block[1008], 7, 0));
}

SCENARIO(put_after_reuse) {
    long* block = between_others(1000);
    shmem_free(block);
    between_others(1000);
    PE_1(shmem_long_p(block, 7, 0));
}

SCENARIO(put_far_beyond) {
    long* block = between_others(1000);
    PE_1(shmem_long_p(&block[20 * MIB], 7, 0));
}

SCENARIO(unreadable_source) {
    void* block = shmem_malloc(MIB);
    PE_1(shmem_putmem(block, with_gap(PROT_NONE) + 8, 2 * (size_t)getpagesize(), 0));
}

SCENARIO(unwritable_destination) {
    void* block = shmem_malloc(MIB);
    PE_1(shmem_getmem(with_gap(PROT_READ), block, 3 * (size_t)getpagesize(), 0));
}

SCENARIO(right_program) {
    char* block = shmem_malloc(MIB);
    shmem_char_iput(block, with_gap(PROT_NONE), 1, 2 * (ptrdiff_t)getpagesize(), 2, RIGHT);
    shmem_putmem(block + 8, with_gap(PROT_READ), 3 * (size_t)getpagesize(), RIGHT);
    shmem_free(block);
    // With a heap of 8 MiB, gaps and freed blocks must give way.
    const size_t sizes[] = {3, 1001, MIB + 1, 5 * MIB, 8 * MIB};
    for (int i = 0; i < 5; i++) {
        const size_t size = sizes[i];
        block = shmem_realloc(shmem_calloc(size / 3, 1), size / 2);
        CHECK(block && block[size / 3 - 1] == 0);
        shmem_free(block);
        block = shmem_malloc(size);
        shmem_char_p(&block[size - 1], 1, RIGHT);
        shmem_barrier_all();
        CHECK(block[size - 1] == 1);
        shmem_free(block);
    }
    block = shmem_malloc(10);  // left to finalize
    memset(block, 0, 10);
}

static void store(volatile long* where) {
    if (me == 1) *where = 1;
    shmem_barrier_all();
}

SCENARIO(store_past) { store(between_others(1000) + 1000); }
SCENARIO(store_before) { store(between_others(1000) - 1); }
SCENARIO(store_past_a_shrunk) { store((long*)shmem_realloc(between_others(1000), 80) + 10); }
SCENARIO(store_after_free) {
    long* block = between_others(1000);
    shmem_free(block);
    between_others(1000);
    store(block);
}
