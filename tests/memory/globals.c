// Who reaches whose globals. With -DOTHER it is another executable, whose variables lie at the same places.
#include <sys/resource.h>

#include "usage.h"

#ifdef OTHER
static const long constant = 8;
#else
static const long constant = 7;
#endif
static long word, lock, large[2 * MIB];
static uint64_t signal_word;

SCENARIO(exchange) {
    long* block = shmem_calloc(MIB, 1);
    shmem_long_p(block, 7, RIGHT);
    shmem_long_p(&large[MIB - 1], 8, RIGHT);
    shmem_barrier_all();
    CHECK(*block == 7 && large[MIB - 1] == 8);
    printf("%s %s\n", shmem_ptr(block, RIGHT) ? "mapped" : "unmapped", shmem_ptr(large, RIGHT) ? "mapped" : "unmapped");
}

SCENARIO(file_limit) {
    struct rlimit limit;
    CHECK(getrlimit(RLIMIT_FSIZE, &limit) == 0);
    printf("%zu %s\n", (size_t)limit.rlim_cur / KIB, shmem_malloc(100 * MIB) ? "allocated" : "refused");
}

SCENARIO(constants) {
    long fetched = 0;
    shmem_long_atomic_fetch_nbi(&fetched, &constant, RIGHT);
    shmem_quiet();
    CHECK(shmem_addr_accessible(&constant, RIGHT) && shmem_long_atomic_fetch(&constant, RIGHT) == 7 && fetched == 7);
}

// PE 2 runs the other executable.
SCENARIO(mixed_job) {
    static long mine = 1, sum;
    long* block = shmem_calloc(1, sizeof *block);
    for (int pe = 0; pe < npes; pe++) {
        const int same = (pe == 2) == (me == 2);
        CHECK(shmem_pe_accessible(pe) == same && shmem_addr_accessible(block, pe));
        CHECK(shmem_addr_accessible(&word, pe) == same && shmem_addr_accessible(&constant, pe) == same);
        CHECK((shmem_ptr(&word, pe) != NULL) == (same && shmem_ptr(block, pe)));
        shmem_long_atomic_inc(block, pe);
        if (same) shmem_long_atomic_inc(&word, pe);
    }
    shmem_barrier_all();
    shmem_long_sum_reduce(SHMEM_TEAM_WORLD, &sum, &mine, 1);
    CHECK(*block == npes && word == (me == 2 ? 1 : 2) && sum == npes);
}

SCENARIO(foreign_put) {
    long* block = shmem_malloc(sizeof *block);
    for (int i = 0; i < 10000; i++) shmem_long_p(block, i, 2);  // opens the shortest way into a batch
    PE_1(shmem_long_p(&word, 1, 2));
}
SCENARIO(foreign_constant) { PE_1(shmem_long_g(&constant, 2)); }
SCENARIO(foreign_atomic) { PE_1(shmem_long_atomic_inc(&word, 2)); }
SCENARIO(foreign_lock) { PE_1(shmem_set_lock(&lock)); }
SCENARIO(foreign_signal) {
    long* block = shmem_malloc(sizeof *block);
    PE_1(shmem_long_put_signal(block, block, 1, &signal_word, 1, SHMEM_SIGNAL_SET, 2));
}
