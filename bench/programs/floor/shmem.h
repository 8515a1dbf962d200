// The floor: just enough of the API for yardstick.c and transfers.c, as bare loads and stores between two forked
// processes. One call and no checks per operation, so it shows what the hardware costs.
// The yardstick's global.* and all.malloc_free rows mean nothing here; the heap.* row is a global's floor.
#pragma once

#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SHMEM_CMP_EQ, SHMEM_SYNC_VALUE = 0, SHMEM_REDUCE_MIN_WRKDATA_SIZE = 1, SHMEM_REDUCE_SYNC_SIZE = 1 };
enum { SPAN = 1 << 26 };
#define CALL static __attribute__((noipa, unused))
#define LOAD(p) __atomic_load_n(p, __ATOMIC_ACQUIRE)
#define STORE(p, v) __atomic_store_n(p, v, __ATOMIC_RELEASE)

typedef struct {
    _Alignas(128) long epoch;
    double operand[2];
    _Alignas(128) double mailbox;
} Header;

static char* spans;
static size_t used = 4096;
static long shift[2], epoch;
static int self;

#define AT(p, pe) ((__typeof__(p))((char*)(p) + shift[pe]))
#define HEADER(pe) ((Header*)(spans + (size_t)(pe)*SPAN))

static inline void shmem_init(void) {
    spans = mmap(NULL, 2 * (size_t)SPAN, PROT_READ | PROT_WRITE, MAP_SHARED, open("/dev/zero", O_RDWR), 0);
    if (spans == MAP_FAILED) abort();
    self = fork() == 0;
    shift[!self] = self ? -SPAN : SPAN;
}
static inline void shmem_finalize(void) { wait(NULL); }
static inline void shmem_global_exit(int status) { exit(status); }
static inline int shmem_my_pe(void) { return self; }
static inline int shmem_n_pes(void) { return 2; }

CALL void shmem_barrier_all(void) {
    STORE(&HEADER(self)->epoch, ++epoch);
    while (LOAD(&HEADER(!self)->epoch) < epoch) continue;
}
static inline void* shmem_align(size_t alignment, size_t size) {
    char* block = spans + (size_t)self * SPAN + used;
    used += (size + alignment - 1) / alignment * alignment;
    return used <= SPAN ? block : NULL;
}
static inline void* shmem_malloc(size_t size) { return shmem_align(4096, size); }
static inline void* shmem_calloc(size_t count, size_t size) { return shmem_malloc(count * size); }
static inline void shmem_free(void* block) { used = (size_t)((char*)block - spans) % SPAN; }

CALL void shmem_quiet(void) { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
CALL void shmem_long_p(long* to, long value, int pe) { *AT(to, pe) = value; }
CALL long shmem_long_g(const long* from, int pe) { return *AT(from, pe); }
CALL void shmem_putmem(void* to, const void* from, size_t size, int pe) { memcpy(AT(to, pe), from, size); }
CALL void shmem_getmem(void* to, const void* from, size_t size, int pe) { memcpy(to, AT(from, pe), size); }
CALL void shmem_putmem_nbi(void* to, const void* from, size_t size, int pe) { memcpy(AT(to, pe), from, size); }
CALL void shmem_getmem_nbi(void* to, const void* from, size_t size, int pe) { memcpy(to, AT(from, pe), size); }
CALL void shmem_long_get_nbi(long* to, const long* from, size_t count, int pe) {
    from = AT(from, pe);
    if (count == 1)
        *to = *from;
    else
        memcpy(to, from, count * sizeof *to);
}
CALL void shmem_long_iput(long* to, const long* from, long to_stride, long from_stride, size_t count, int pe) {
    to = AT(to, pe);
    for (size_t i = 0; i < count; i++) to[i * to_stride] = from[i * from_stride];
}
CALL long shmem_long_atomic_fetch_add(long* to, long v, int pe) { return __sync_fetch_and_add(AT(to, pe), v); }
CALL void shmem_long_atomic_add(long* to, long value, int pe) { __sync_fetch_and_add(AT(to, pe), value); }
CALL void shmem_long_atomic_set(long* to, long value, int pe) { STORE(AT(to, pe), value); }
CALL void shmem_long_wait_until(long* flag, int equal, long value) {
    while (LOAD(flag) != value) (void)equal;
}
CALL void shmem_set_lock(long* lock) {  // first come, first served, as the specification asks
    int *turns = (int*)AT(lock, 0), ticket = __sync_fetch_and_add(&turns[0], 1);
    while (LOAD(&turns[1]) != ticket) continue;
}
CALL void shmem_clear_lock(long* lock) { __sync_fetch_and_add((int*)AT(lock, 0) + 1, 1); }

// Called once per round on a global, which the two processes do not share.
static inline double shmem_double_g(const double* from, int pe) {
    HEADER(self)->mailbox = *from;
    shmem_barrier_all();
    return HEADER(pe)->mailbox;
}

CALL void shmem_double_sum_to_all(double* out, const double* in, int count, int first, int log_stride, int size,
                                  double* work, long* sync) {
    (void)first, (void)log_stride, (void)size, (void)work, (void)sync;
    if (count == 1) {  // the operand travels in the barrier's own cache line
        int slot = epoch & 1;
        HEADER(self)->operand[slot] = *in;
        shmem_barrier_all();
        *out = *in + HEADER(!self)->operand[slot];
        return;
    }
    const double* their_in = AT(in, !self);
    shmem_barrier_all();
    for (int i = 0; i < count; i++) out[i] = in[i] + their_in[i];
    shmem_barrier_all();
}
