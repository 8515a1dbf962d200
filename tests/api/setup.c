// Starting, querying and stopping. With a status as its argument, the last PE ends the job with it.
#include <shmemx.h>

#include "support.h"

static int is_initialized(void) {
    int initialized = -1;
    shmem_query_initialized(&initialized);
    CHECK(initialized != -1);
    return initialized;
}

static int thread_level(void) {
    int level = -1;
    shmem_query_thread(&level);
    return level;
}

static void pass_a_number(long number) {
    static long global;
    long* heap = symmetric_zeros(sizeof *heap);
    shmem_long_p(heap, number + me, right);
    shmem_long_p(&global, number + me, right);
    shmem_barrier_all();
    CHECK(*heap == number + left && global == number + left);
    shmem_free(heap);
}

static void test_queries(void) {
    int major = 0, minor = 0;
    char name[SHMEM_MAX_NAME_LEN];
    memset(name, 'x', sizeof name);
    shmem_info_get_version(&major, &minor);
    shmem_info_get_name(name);
    CHECK(major == 1 && minor == 6 && strcmp(name, SHMEM_VENDOR_STRING) == 0);
    CHECK(_my_pe() == me && _num_pes() == npes);

    shmemx_region_begin("pause");
    const double before = shmemx_wtime();
    usleep(2000);
    const double elapsed = shmemx_wtime() - before;
    shmemx_region_end("pause");
    CHECK(elapsed >= 0.0019 && elapsed < 100);
}

// An inner finalize is a barrier, and releases nothing.
static void test_nesting(void) {
    long* kept = symmetric_zeros(sizeof *kept);
    shmem_team_t team = reversed_world();
    shmem_init();
    shmem_long_p(kept, me + 1, right);
    shmem_finalize();
    CHECK(is_initialized() && *kept == left + 1 && shmem_team_my_pe(team) == reversed(me));
    pass_a_number(10);
}

int main(int argc, char** argv) {
    CHECK(!is_initialized());
    shmem_init();
    find_neighbours();
    if (argc > 1) {
        static long never;
        if (me == npes - 1) shmem_global_exit(atoi(argv[1]));
        shmem_long_wait_until(&never, SHMEM_CMP_NE, 0);
    }
    CHECK(is_initialized() && thread_level() == SHMEM_THREAD_SERIALIZED);
    test_queries();
    test_nesting();
    shmem_finalize();

    for (int level = SHMEM_THREAD_SINGLE; level <= SHMEM_THREAD_MULTIPLE; level++) {
        int provided = -1;
        CHECK(!is_initialized());
        CHECK(shmem_init_thread(level, &provided) == 0 && provided == level && thread_level() == level);
        pass_a_number(100L * level);
        shmem_finalize();
    }

    start_pes(0);
    start_pes(99);
    CHECK(is_initialized() && shmem_my_pe() == me && shmem_n_pes() == npes);
    pass_a_number(1000);
    return 0;
}
