// The symmetric heap, globals, shmem_ptr, and the wrongs that programs expect to be tolerated.
#include <stdatomic.h>
#include <stddef.h>

#include "support.h"

long initialized[3] = {11, 22, 33};
long uninitialized[3];
static long read_after_finalize;

// Shows that the first and last bytes are the same object on every PE.
static void check_symmetric(void* block, size_t bytes) {
    CHECK(block);
    unsigned char* first = block;
    unsigned char* last = first + bytes - 1;
    shmem_uchar_p(first, me + 1, right);
    shmem_uchar_p(last, me + 1, right);
    shmem_barrier_all();
    CHECK(*first == left + 1 && *last == left + 1);
    CHECK(shmem_uchar_g(last, right) == me + 1);
    shmem_sync_all();
}

static void test_plain_allocation(void) {
    void* blocks[] = {shmem_malloc(100),
                      shmalloc(100),
                      shmem_calloc(25, 4),
                      shmem_malloc_with_hints(100, 0),
                      shmem_malloc_with_hints(100, SHMEM_MALLOC_ATOMICS_REMOTE),
                      shmem_malloc_with_hints(100, SHMEM_MALLOC_ATOMICS_REMOTE | SHMEM_MALLOC_SIGNAL_REMOTE)};
    for (size_t i = 0; i < LENGTH(blocks); i++) {
        CHECK((uintptr_t)blocks[i] % _Alignof(max_align_t) == 0);
        check_symmetric(blocks[i], 100);
        fill_pattern(blocks[i], 100, i);
    }
    for (size_t i = 0; i < LENGTH(blocks); i++) {
        CHECK(has_pattern(blocks[i], 100, i));
        (i % 2 ? shmem_free : shfree)(blocks[i]);
    }
}

// Only one PE makes these calls, so a barrier in any of them would be noticed.
static void test_empty_requests(void) {
    if (me == 0) {
        CHECK(!shmem_malloc(0) && !shmem_calloc(0, 8) && !shmem_calloc(8, 0) && !shmem_align(64, 0));
        CHECK(!shmem_malloc_with_hints(0, SHMEM_MALLOC_SIGNAL_REMOTE));
        shmem_free(NULL);
    }
    CHECK(same_on_every_pe(1));
}

static void test_impossible_requests(void) {
    const size_t sizes[] = {(size_t)1 << 50, SIZE_MAX / 2 + 1, SIZE_MAX - 8, SIZE_MAX};
    void* kept = shmem_malloc(64);
    fill_pattern(kept, 64, me);
    for (size_t i = 0; i < LENGTH(sizes); i++) {
        CHECK(!shmem_malloc(sizes[i]) && !shmem_align(4096, sizes[i]) && !shmem_calloc(sizes[i], 1));
        CHECK(!shmem_realloc(kept, sizes[i]) && has_pattern(kept, 64, me));
    }
    CHECK(!shmem_calloc(SIZE_MAX / 2 + 2, 2));  // the product wraps to 2
    check_symmetric(kept, 64);
    shmem_free(kept);
}

static void test_alignments(void) {
    void* blocks[24] = {shmem_malloc(1)};
    for (int bits = 1; bits <= 23; bits++) {
        const size_t alignment = (size_t)1 << bits;
        blocks[bits] = (bits % 2 ? shmem_align : shmemalign)(alignment, 24);
        CHECK((uintptr_t)blocks[bits] % alignment == 0);
        check_symmetric(blocks[bits], 24);
    }
    for (size_t i = 0; i < LENGTH(blocks); i++) shmem_free(blocks[i]);
}

static void test_realloc(void) {
    const size_t sizes[] = {40, 41, 5000, 3 * MIB, 2 * MIB, 16, 100 * KIB};
    void* obstacles[LENGTH(sizes)];
    unsigned char* block = NULL;
    for (size_t i = 0; i < LENGTH(sizes); i++) {
        block = (i % 2 ? shmem_realloc : shrealloc)(block, sizes[i]);
        CHECK(block);
        if (i > 0) CHECK(has_pattern(block, sizes[i] < sizes[i - 1] ? sizes[i] : sizes[i - 1], left + i - 1));
        obstacles[i] = shmem_malloc(sizes[i]);

        // The next call must complete this put before it moves the block.
        unsigned char* data = malloc(sizes[i]);
        fill_pattern(data, sizes[i], me + i);
        shmem_putmem(block, data, sizes[i], right);
        free(data);
    }
    CHECK(!shmem_realloc(block, 0));
    for (size_t i = 0; i < LENGTH(sizes); i++) shmem_free(obstacles[i]);
}

static void test_calloc_of_used_memory(void) {
    const size_t sizes[] = {24, 4 * KIB + 8, 2 * MIB + 8};
    for (size_t i = 0; i < LENGTH(sizes); i++) {
        void* used = shmem_malloc(sizes[i]);
        memset(used, 0xff, sizes[i]);
        shmem_free(used);
        unsigned char* cleared = shmem_calloc(sizes[i], 1);
        CHECK(shmem_uchar_g(cleared + sizes[i] - 1, right) == 0);
        CHECK(all_bytes_are(cleared, sizes[i], 0));
        shmem_free(cleared);
    }
}

// Live blocks never overlap, and lie alike on every PE.
static void test_random_allocations(void) {
    unsigned char* blocks[16] = {0};
    size_t sizes[16] = {0};
    uint64_t random = 1, layout = 0;
    char* origin = shmem_malloc(1);
    for (int step = 0; step < 80; step++) {
        const size_t i = random_below(&random, LENGTH(blocks));
        const size_t size = 1 + random_size(&random, 256 * KIB);
        if (blocks[i]) CHECK(has_pattern(blocks[i], sizes[i], i));
        if (step % 2) {
            blocks[i] = shmem_realloc(blocks[i], size);
        } else {
            shmem_free(blocks[i]);
            blocks[i] = shmem_calloc(size, 1);
            CHECK(blocks[i] && all_bytes_are(blocks[i], size, 0));
        }
        fill_pattern(blocks[i], sizes[i] = size, i);
        layout = mix(layout + ((uintptr_t)blocks[i] - (uintptr_t)origin));
    }
    CHECK(same_on_every_pe(layout));
    for (size_t i = 0; i < LENGTH(blocks); i++) shmem_free(blocks[i]);
    shmem_free(origin);
}

static void test_gigabyte(void) {
    void* block = shmem_malloc(GIB);
    check_symmetric(block, GIB);
    shmem_free(block);
}

static void test_globals(void) {
    static long in_function = 44;
    CHECK(shmem_long_g(&initialized[1], right) == 22 && shmem_long_g(&in_function, right) == 44);
    CHECK(shmem_long_g(&uninitialized[1], right) == 0);
    shmem_sync_all();
    check_symmetric(initialized, sizeof initialized);
    check_symmetric(uninitialized, sizeof uninitialized);
    check_symmetric(&in_function, sizeof in_function);
}

static void test_pointers(long* cell, int direct) {
    CHECK(shmem_ptr(cell, me) == cell);
    *cell = 0;
    shmem_sync_all();
    shmem_team_t team = reversed_world();
    for (int pe = 0; pe < npes; pe++) {
        CHECK(shmem_pe_accessible(pe) == 1 && shmem_addr_accessible(cell, pe) == 1);
        atomic_long* theirs = shmem_ptr(cell, pe);
        CHECK((theirs != NULL) == (direct || pe == me));
        CHECK(shmem_team_ptr(team, cell, reversed(pe)) == theirs);
        if (theirs) atomic_fetch_add(theirs, pe + 1);
    }
    CHECK(!shmem_team_ptr(SHMEM_TEAM_INVALID, cell, 0));
    shmem_barrier_all();
    CHECK(*cell == (direct ? npes : 1) * (me + 1));
    shmem_team_destroy(team);
}

static void test_accessibility(long* heap) {
    long on_stack = 0;
    void* private = malloc(8);
    CHECK(!shmem_addr_accessible(&on_stack, right) && !shmem_addr_accessible(private, right));
    CHECK(!shmem_addr_accessible(heap, npes) && !shmem_addr_accessible(heap, -1));
    CHECK(!shmem_pe_accessible(npes) && !shmem_pe_accessible(-1));
    CHECK(me == right || !shmem_ptr(&on_stack, right));
    for (int pe = 0; pe < shmem_team_n_pes(SHMEM_TEAM_SHARED); pe++) CHECK(shmem_team_ptr(SHMEM_TEAM_SHARED, heap, pe));
    free(private);
}

// Caches are coherent, so all that these may do is nothing.
static void test_routines_without_effect(long* heap) {
    *heap = 5;
    shmem_clear_cache_inv();
    shmem_set_cache_inv();
    shmem_udcflush();
    shmem_clear_cache_line_inv(heap);
    shmem_set_cache_line_inv(heap);
    shmem_udcflush_line(heap);
    shmem_pcontrol(0);
    shmem_pcontrol(3, "anything", 1.0);
    shmem_putmem(NULL, NULL, 0, right);
    shmem_getmem(NULL, NULL, 0, right);
    shmem_long_put_nbi(NULL, NULL, 0, right);
    shmem_long_get_nbi(NULL, NULL, 0, right);
    shmem_long_iput(NULL, NULL, 2, 2, 0, right);
    shmem_long_iget(NULL, NULL, 2, 2, 0, right);
    shmem_long_ibput(NULL, NULL, 2, 2, 2, 0, right);
    shmem_long_ibget(NULL, NULL, 2, 2, 0, 2, right);
    shmem_pe_quiet(NULL, 0);
    shmem_barrier_all();
    CHECK(*heap == 5);
}

static void test_tolerated_transfers(void) {
    unsigned char data[80], back[80];
    unsigned char* block = shmem_malloc(64);
    fill_pattern(data + 1, 48, me);
    shmem_put128(block + 8, data + 1, 3, right);
    shmem_barrier_all();
    CHECK(has_pattern(block + 8, 48, left));
    shmem_get128(back + 3, block + 8, 3, right);
    CHECK(has_pattern(back + 3, 48, me));
    shmem_sync_all();

#ifndef __SANITIZE_ADDRESS__
    // A few bytes past the heap's last block.
    fill_pattern(data, 72, me);
    shmem_putmem(block, data, 72, right);
    shmem_quiet();
    shmem_getmem(back, block, 72, right);
    CHECK(has_pattern(back, 72, me));
#endif
    shmem_free(block);
}

int main(void) {
    const char* setting = getenv("SHMEM_DIRECT");
    shmem_init();
    find_neighbours();
    test_tolerated_transfers();
    test_plain_allocation();
    test_empty_requests();
    test_impossible_requests();
    test_alignments();
    test_realloc();
    test_calloc_of_used_memory();
    test_random_allocations();
    test_gigabyte();
    test_globals();

    long* heap = symmetric_zeros(sizeof *heap);
    test_pointers(heap, !setting || strcmp(setting, "heap") == 0);
    test_pointers(&uninitialized[1], !setting);
    test_accessibility(heap);
    test_routines_without_effect(heap);

    shmem_long_p(&read_after_finalize, me + 1, right);
    shmem_finalize();
    CHECK(read_after_finalize == left + 1 && initialized[1] == 22);
    return 0;
}
