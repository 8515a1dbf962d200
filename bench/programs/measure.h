// What the benchmark programs share: choosing rows, timing them, checking data and printing figures.
//
// A program's arguments are prefixes of the rows to run; none means all. PE 0 prints "name<TAB>figure".
// Only the OpenSHMEM 1.4 API is used, so that any implementation builds the programs unchanged.
#pragma once

#include <shmem.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { ROUNDS = 5, NAME_SIZE = 64 };

// `run` does n operations and is timed. The others, which may be NULL, come before and after it, off the clock.
typedef struct {
    void (*prepare)(void);
    void (*run)(long n);
    void (*verify)(long n);
} Benchmark;

static int me, npes;
static char** row_prefixes;
static double round_ns = 2e7;

static inline double clock_ns(clockid_t clock) {
    struct timespec t;
    clock_gettime(clock, &t);
    return (double)t.tv_sec * 1e9 + (double)t.tv_nsec;
}

static inline double now_ns(void) { return clock_ns(CLOCK_MONOTONIC); }

static inline void check(int ok, const char* what) {
    if (ok) return;
    fprintf(stderr, "bench: PE %d: wrong result in %s\n", me, what);
    shmem_global_exit(1);
    abort();
}

static inline void start_benchmark(char** argv) {
    shmem_init();
    me = shmem_my_pe(), npes = shmem_n_pes();
    check(npes >= 2, "launch (2 or more PEs needed)");
    row_prefixes = argv + 1;
    const char* milliseconds = getenv("BENCH_ROUND_MS");
    if (milliseconds) round_ns = strtod(milliseconds, NULL) * 1e6;
    check(round_ns > 0, "launch (BENCH_ROUND_MS must be a positive number)");
}

static inline void* symmetric_array(size_t count, size_t size) {
    void* block = shmem_align(4096, count * size);
    check(block != NULL, "allocation");
    memset(block, 0, count * size);
    shmem_barrier_all();
    return block;
}

static inline void* private_array(size_t count, size_t size) {
    void* block = aligned_alloc(4096, (count * size + 4095) / 4096 * 4096);
    check(block != NULL, "allocation");
    return memset(block, 0, count * size);
}

// Only the high bits are random.
static inline uint64_t next_random(uint64_t x) { return x * 6364136223846793005U + 1442695040888963407U; }

static inline uint64_t random_seed(int pe) { return 0x9e3779b97f4a7c15U * (uint64_t)(pe + 1); }

static inline int random_pe(uint64_t x) { return (int)(((x >> 40) * (uint64_t)npes) >> 24); }

static inline int wanted(const char* name) {
    for (char** prefix = row_prefixes; *prefix; prefix++)
        if (strncmp(name, *prefix, strlen(*prefix)) == 0) return 1;
    return *row_prefixes == NULL;
}

// Names a row of a sweep, such as "reduce.4KiB".
static inline void name_by_size(char name[NAME_SIZE], const char* series, size_t bytes) {
    static const char* const units[] = {"B", "KiB", "MiB"};
    int unit = 0;
    for (; bytes >= 1024 && unit < 2; unit++) bytes /= 1024;
    snprintf(name, NAME_SIZE, "%s.%zu%s", series, bytes, units[unit]);
}

// Collective, so that a figure appears only when every PE has passed its checks.
static inline void report(const char* name, double figure) {
    shmem_barrier_all();
    if (me != 0 || !wanted(name)) return;
    printf("%s\t%.3f\n", name, figure);
    fflush(stdout);
}

// PE 0's time for n operations, known to every PE.
static inline double timed(Benchmark benchmark, long n) {
    static double elapsed;
    if (benchmark.prepare) benchmark.prepare();
    shmem_barrier_all();
    double start = now_ns();
    benchmark.run(n);
    elapsed = now_ns() - start;
    shmem_barrier_all();
    if (benchmark.verify) benchmark.verify(n);
    double result = shmem_double_g(&elapsed, 0);
    shmem_barrier_all();
    return result;
}

static inline int ascending(const void* a, const void* b) {
    double x = *(const double*)a, y = *(const double*)b;
    return (x > y) - (x < y);
}

// A second try keeps one interruption from passing for a full round.
static inline int fills_a_round(Benchmark benchmark, long n) {
    for (int attempt = 0; attempt < 2; attempt++)
        if (timed(benchmark, n) < round_ns) return 0;
    return 1;
}

// Nanoseconds per operation: the median of five rounds. The number of operations in a round is even.
static inline double measure(Benchmark benchmark) {
    long n = 2;
    timed(benchmark, n);
    while (n < 1L << 28 && !fills_a_round(benchmark, n)) n *= 2;
    double rounds[ROUNDS];
    for (int i = 0; i < ROUNDS; i++) rounds[i] = timed(benchmark, n) / (double)n;
    qsort(rounds, ROUNDS, sizeof *rounds, ascending);
    return rounds[ROUNDS / 2];
}
