// Small collectives, an allocation and a contended lock, between hosts that are far apart. Nanoseconds for each; the
// lock's figure is for one hand-over. bench/rounds.py divides them by the delay of the links.
#include "measure.h"

enum { REPEATS = 6 };

static long *source, *dest[2], *work[2], *sync_words[2], *lock;

static void barrier(int turn) { (void)turn, shmem_barrier_all(); }
static void sync_all(int turn) { (void)turn, shmem_sync_all(); }
static void reduce(int turn) { shmem_long_sum_to_all(dest[turn], source, 1, 0, 0, npes, work[turn], sync_words[turn]); }
// Nothing holds a root back, so a broadcast is taken together with a barrier.
static void broadcast(int turn) {
    shmem_broadcast64(dest[turn], source, 1, 0, 0, 0, npes, sync_words[turn]);
    shmem_barrier_all();
}
static void fcollect(int turn) { shmem_fcollect64(dest[turn], source, 1, 0, 0, npes, sync_words[turn]); }
static void collect(int turn) { shmem_collect64(dest[turn], source, 1, 0, 0, npes, sync_words[turn]); }
static void alltoall(int turn) { shmem_alltoall64(dest[turn], source, 1, 0, 0, npes, sync_words[turn]); }
static void alltoalls(int turn) { shmem_alltoalls64(dest[turn], source, 2, 2, 1, 0, 0, npes, sync_words[turn]); }
static void allocate(int turn) { (void)turn, shmem_free(shmem_malloc(64)); }
static void hand_over(int turn) { (void)turn, shmem_set_lock(lock), shmem_clear_lock(lock); }

// `expected` is what PE 1 must find at the start of the destination.
static void row(const char* name, void (*operation)(int turn), long expected, int shares) {
    if (!wanted(name)) return;
    dest[0][0] = 0;
    shmem_barrier_all();
    for (int turn = 0; turn < 2; turn++) operation(turn);  // makes the connections
    shmem_barrier_all();
    const double start = now_ns();
    for (int repeat = 0; repeat < REPEATS; repeat++) operation(repeat % 2);
    if (shares > 1) shmem_barrier_all();  // PE 0 may have had all its turns long before the others
    const double elapsed = now_ns() - start;
    check(me != 1 || dest[0][0] == expected, name);
    report(name, elapsed / REPEATS / shares);
}

int main(int argc, char** argv) {
    (void)argc;
    start_benchmark(argv);
    source = symmetric_array(2 * (size_t)npes, sizeof *source);
    lock = symmetric_array(1, sizeof *lock);
    for (int i = 0; i < 2 * npes; i++) source[i] = 1;
    for (int turn = 0; turn < 2; turn++) {
        dest[turn] = symmetric_array(2 * (size_t)npes, sizeof(long));
        work[turn] = symmetric_array(1 + SHMEM_REDUCE_MIN_WRKDATA_SIZE, sizeof(long));
        sync_words[turn] = symmetric_array(SHMEM_SYNC_SIZE, sizeof(long));
        for (int i = 0; i < SHMEM_SYNC_SIZE; i++) sync_words[turn][i] = SHMEM_SYNC_VALUE;
    }
    row("barrier", barrier, 0, 1);
    row("sync", sync_all, 0, 1);
    row("reduce", reduce, npes, 1);
    row("broadcast", broadcast, 1, 1);
    row("fcollect", fcollect, 1, 1);
    row("collect", collect, 1, 1);
    row("alltoall", alltoall, 1, 1);
    row("strided_alltoall", alltoalls, 1, 1);
    row("malloc_free", allocate, 0, 1);
    row("lock", hand_over, 0, npes);
    shmem_finalize();
    return 0;
}
