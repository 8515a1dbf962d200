// Times the operations that OpenSHMEM programs live on, in nanoseconds each. Every row checks the data it moved.
#include "measure.h"

enum { WORDS = 1 << 17, BYTES = WORDS * 8, GETS_PER_QUIET = 4096 };

typedef struct {
    long words[WORDS];
    long flag, counter;
} Region;

static Region globals, *heap;
static double *reduce_in, *reduce_out[2], *reduce_work[2];
static long *local, *table, *lookup, *lock, *sync_words[2];
static int other;

static void p8(Region* r, long n) {
    if (me != 0) return;
    for (long i = 0; i < n; i++) shmem_long_p(&r->words[i & 1023], (i & 1023) + n, other);
    shmem_quiet();
    check(shmem_long_g(&r->words[(n - 1) & 1023], other) == ((n - 1) & 1023) + n, "p8");
}

static void put8_quiet(Region* r, long n) {
    if (me != 0) return;
    for (long i = 1; i <= n; i++) {
        shmem_putmem(r->words, &i, sizeof i, other);
        shmem_quiet();
    }
    check(shmem_long_g(r->words, other) == n, "put8_quiet");
}

static void g8(Region* r, long n) {
    long sum = 0;
    if (me != 0) return;
    shmem_long_p(&r->counter, 3, other);
    shmem_quiet();
    for (long i = 0; i < n; i++) sum += shmem_long_g(&r->counter, other);
    check(sum == 3 * n, "g8");
}

static void fetch_add(Region* r, long n) {
    if (me != 0) return;
    for (long i = 0; i < n; i++) check(shmem_long_atomic_fetch_add(&r->counter, 1, other) == i, "fetch_add");
}

static void pingpong(Region* r, long n) {
    if (me != 0 && me != other) return;
    for (long i = 1; i <= n; i++) {
        if (me == 0) shmem_long_atomic_set(&r->flag, i, other);
        shmem_long_wait_until(&r->flag, SHMEM_CMP_EQ, i);
        if (me != 0) shmem_long_atomic_set(&r->flag, i, 0);
    }
}

static void put1m(Region* r, long n) {
    if (me != 0) return;
    for (long i = 1; i <= n; i++) {
        local[WORDS - 1] = i;
        shmem_putmem(r->words, local, BYTES, other);
        shmem_quiet();
    }
    check(shmem_long_g(&r->words[WORDS - 1], other) == n, "put1m");
}

static void get1m(Region* r, long n) {
    if (me != 0) return;
    shmem_long_p(&r->words[WORDS - 1], -n, other);
    shmem_quiet();
    for (long i = 0; i < n; i++) shmem_getmem(local, r->words, BYTES, other);
    check(local[WORDS - 1] == -n, "get1m");
}

static void iput1k(Region* r, long n) {
    if (me != 0) return;
    for (long i = 1; i <= n; i++) {
        local[1023] = i;
        shmem_long_iput(r->words, local, 4, 1, 1024, other);
        shmem_quiet();
    }
    check(shmem_long_g(&r->words[4L * 1023], other) == n, "iput1k");
}

static long lookup_value(long index, int pe) { return index * npes + pe + 1; }

static void get8_nbi(Region* r, long n) {
    (void)r;
    if (me != 0) return;
    uint64_t x = random_seed(me);
    for (long done = 0; done < n; done += GETS_PER_QUIET) {
        long count = n - done < GETS_PER_QUIET ? n - done : GETS_PER_QUIET, missing = 0;
        for (long i = 0; i < count; i++) {
            x = next_random(x);
            long index = (long)(x >> 40) & (WORDS - 1);
            shmem_long_get_nbi(&local[i], &lookup[index], 1, other);
            missing += lookup_value(index, other);
        }
        shmem_quiet();
        for (long i = 0; i < count; i++) missing -= local[i], local[i] = 0;
        check(missing == 0, "get8_nbi");
    }
}

// Every PE adds to random cells on random PEs; the cells must add up.
static void histogram(Region* r, long n) {
    uint64_t x = random_seed(me);
    for (long i = 0; i < n; i++) {
        x = next_random(x);
        shmem_long_atomic_add(&table[(x >> 20) & 4095], 1, random_pe(x));
    }
    shmem_barrier_all();
    long sum = 0;
    for (int i = 0; i < 4096; i++) sum += table[i], table[i] = 0;
    shmem_long_atomic_add(&r->counter, sum, 0);
    shmem_barrier_all();
    check(me != 0 || r->counter == n * npes, "histogram");
}

static void locks(Region* r, long n) {
    for (long i = 0; i < n; i++) {
        shmem_set_lock(lock);
        shmem_long_p(&r->counter, shmem_long_g(&r->counter, 0) + 1, 0);
        shmem_clear_lock(lock);
    }
    shmem_barrier_all();
    check(me != 0 || r->counter == n * npes, "lock");
}

static void barrier(Region* r, long n) {
    (void)r;
    for (long i = 0; i < n; i++) shmem_barrier_all();
}

static void reduce(long n, int count) {
    for (long i = 0; i < n; i++) {
        double* out = reduce_out[i & 1];
        reduce_in[count - 1] = (double)i;
        shmem_double_sum_to_all(out, reduce_in, count, 0, 0, npes, reduce_work[i & 1], sync_words[i & 1]);
        check(out[count - 1] == (double)i * npes, "reduce");
    }
}
static void reduce8(Region* r, long n) { (void)r, reduce(n, 1); }
static void reduce1m(Region* r, long n) { (void)r, reduce(n, WORDS); }

static void malloc_free(Region* r, long n) {
    (void)r;
    for (long i = 0; i < n; i++) {
        void* block = shmem_malloc(4096);
        check(block != NULL, "malloc_free");
        shmem_free(block);
    }
}

typedef void (*Kernel)(Region*, long);

static Kernel row_kernel;
static Region* row_region;

static void reset_row(void) { row_region->flag = row_region->counter = 0; }
static void run_row(long n) { row_kernel(row_region, n); }

static void row(const char* name, Kernel kernel, Region* r) {
    if (!wanted(name)) return;
    row_kernel = kernel, row_region = r;
    report(name, measure((Benchmark){reset_row, run_row, NULL}));
}

int main(int argc, char** argv) {
    (void)argc;
    start_benchmark(argv);
    other = npes - 1;
    heap = shmem_align(4096, sizeof *heap);
    table = shmem_calloc(4096, sizeof *table);
    lock = shmem_calloc(1, sizeof *lock);
    reduce_in = shmem_calloc(WORDS, sizeof(double));
    local = aligned_alloc(4096, BYTES);
    check(heap && table && lock && reduce_in && local, "allocation");
    memset(local, 1, BYTES);
    for (int i = 0; i < 2; i++) {
        reduce_out[i] = shmem_calloc(WORDS, sizeof(double));
        reduce_work[i] = shmem_malloc((WORDS / 2 + 1 + SHMEM_REDUCE_MIN_WRKDATA_SIZE) * sizeof(double));
        sync_words[i] = shmem_malloc(SHMEM_REDUCE_SYNC_SIZE * sizeof(long));
        check(reduce_out[i] && reduce_work[i] && sync_words[i], "allocation");
        for (int j = 0; j < SHMEM_REDUCE_SYNC_SIZE; j++) sync_words[i][j] = SHMEM_SYNC_VALUE;
    }
    lookup = symmetric_array(WORDS, sizeof *lookup);
    for (long i = 0; i < WORDS; i++) lookup[i] = lookup_value(i, me);

    row("heap.p8", p8, heap);
    row("heap.put8_quiet", put8_quiet, heap);
    row("heap.g8", g8, heap);
    row("heap.fetch_add", fetch_add, heap);
    row("heap.pingpong", pingpong, heap);
    row("heap.put1m", put1m, heap);
    row("heap.get1m", get1m, heap);
    row("heap.iput1k", iput1k, heap);
    row("heap.get8_nbi", get8_nbi, heap);
    row("global.p8", p8, &globals);
    row("global.g8", g8, &globals);
    row("global.fetch_add", fetch_add, &globals);
    row("global.put1m", put1m, &globals);
    row("all.histogram", histogram, heap);
    row("all.lock", locks, heap);
    row("all.barrier", barrier, heap);
    row("all.reduce8", reduce8, heap);
    row("all.reduce1m", reduce1m, heap);
    row("all.malloc_free", malloc_free, heap);

    free(local);
    shmem_finalize();
    return 0;
}
