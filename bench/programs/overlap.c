// What a non-blocking collective costs when it is awaited at once: its time over the blocking call's, for the same
// size as in collectives.c. The two take turns, and the figure is the median of their ratios.
#include <shmemx.h>

#include "measure.h"

enum { MAX_BYTES = 1 << 20, TURNS = 5 };

static double *source, *dest;
static size_t count;
static shmemx_req_h request;

#define BOTH_FORMS(NAME, BLOCKING, NONBLOCKING, ...)                                   \
    static void NAME(long n) {                                                         \
        while (n-- > 0) BLOCKING(__VA_ARGS__);                                         \
    }                                                                                  \
    static void NAME##_nb(long n) {                                                    \
        while (n-- > 0) NONBLOCKING(__VA_ARGS__, &request), shmemx_req_wait(&request); \
    }
BOTH_FORMS(synchronize, shmem_team_sync, shmemx_sync_nb, SHMEM_TEAM_WORLD)
BOTH_FORMS(reduce, shmem_double_sum_reduce, shmemx_double_sum_reduce_nb, SHMEM_TEAM_WORLD, dest, source, count)
BOTH_FORMS(broadcast, shmem_double_broadcast, shmemx_double_broadcast_nb, SHMEM_TEAM_WORLD, dest, source, count, 0)
BOTH_FORMS(fcollect, shmem_double_fcollect, shmemx_double_fcollect_nb, SHMEM_TEAM_WORLD, dest, source, count)
BOTH_FORMS(alltoall, shmem_double_alltoall, shmemx_double_alltoall_nb, SHMEM_TEAM_WORLD, dest, source, count)

static void compare(const char* series, void (*blocking)(long), void (*nonblocking)(long), double expected) {
    char row[NAME_SIZE], name[2 * NAME_SIZE];
    name_by_size(row, series, count * sizeof *source);
    snprintf(name, sizeof name, "%s.over_blocking", row);
    if (!wanted(name)) return;
    double ratios[TURNS];
    for (int turn = 0; turn < TURNS; turn++) {
        const double plain = measure((Benchmark){NULL, blocking, NULL});
        memset(dest, 0, count * sizeof *dest);
        ratios[turn] = measure((Benchmark){NULL, nonblocking, NULL}) / plain;
        for (size_t i = 0; i < count; i++) check(dest[i] == expected, name);
    }
    qsort(ratios, TURNS, sizeof *ratios, ascending);
    report(name, ratios[TURNS / 2]);
}

int main(int argc, char** argv) {
    (void)argc;
    start_benchmark(argv);
    source = symmetric_array(npes, MAX_BYTES);
    dest = symmetric_array(npes, MAX_BYTES);
    for (size_t i = 0; i < npes * (MAX_BYTES / sizeof *source); i++) source[i] = 1;

    compare("sync", synchronize, synchronize_nb, 0);
    const size_t sizes[] = {8, 1 << 10, 32 << 10, MAX_BYTES};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        count = sizes[i] / sizeof *source;
        compare("reduce", reduce, reduce_nb, npes);
        compare("broadcast", broadcast, broadcast_nb, 1);
        compare("fcollect", fcollect, fcollect_nb, 1);
        compare("alltoall", alltoall, alltoall_nb, 1);
    }
    shmem_finalize();
    return 0;
}
