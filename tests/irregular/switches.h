/* Calls routines inside an iteration and says whether each switched. test_switches.py writes the list of them. */
#include <shmemx.h>
#include <string.h>

#include "check.h"

enum { ELEMENTS = 40000, ROOM = 16 * ELEMENTS };

/* What the routines are given. Flags stay zero, and a test that compares them with `comparison` finds nothing or all.
 */
static void *target, *origin, *flags;
static long lock, result[ELEMENTS];
static uint64_t signal_word;
static int peer, comparison;
static size_t elements;
static shmemx_handler_t handler;
static shmemx_req_h request;
static shmem_ctx_t own_context;

struct routine {
    const char* name;
    void (*call)(void);
};

static int second_has_begun, has_switched;

static void do_nothing(const void* data, size_t bytes, int from, void* unused) {
    (void)data, (void)bytes, (void)from, (void)unused;
}

static void idle_iteration(size_t i, void* unused) { (void)i, (void)unused; }

/* One routine of each family is repeated until the windows are full. */
static void call_in_first(size_t i, void* routine) {
    const struct routine* chosen = routine;
    const int fills = strstr(chosen->name, "_long_") || strstr(chosen->name + strlen("shmem"), "mem") ||
                      !strcmp(chosen->name, "shmemx_call");
    second_has_begun = i == 1;
    if (i == 1) return;
    for (int repeat = 0; repeat < (fills ? 300 : 1) && !second_has_begun; repeat++) {
        elements = repeat % 100 == 99 ? ELEMENTS : repeat % 2 ? 100 : 1;
        if (strstr(chosen->name, "_i") && !strstr(chosen->name, "_nbi") && elements == ELEMENTS) elements = 2000;
        chosen->call();
    }
    has_switched = second_has_begun;
}

static void try_routine(const struct routine* routine) {
    if (strcmp(routine->name, "shmem_clear_lock") == 0) shmem_set_lock(&lock);
    CHECK(shmem_ctx_create(0, &own_context) == 0);
    shmemx_forall(2, call_in_first, (void*)routine);
    shmem_quiet();
    if (strcmp(routine->name, "shmem_ctx_destroy") != 0) shmem_ctx_destroy(own_context);
    if (strstr(routine->name, "t_lock")) shmem_clear_lock(&lock);
    printf("%s %s\n", routine->name, has_switched ? "switched" : "stayed");
}

/* The arguments are "something" or "nothing", which the tests are to find, and the routines, if not all. */
static int try_routines(const struct routine* routines, int argc, char** argv) {
    shmem_init();
    check_pe_count();
    target = shmem_calloc(1, ROOM), origin = shmem_calloc(1, ROOM), flags = shmem_calloc(1, ROOM);
    handler = shmemx_register(do_nothing, NULL);
    peer = shmem_n_pes() - 1;
    const int finds = strcmp(argv[1], "something") == 0;
    comparison = finds ? SHMEM_CMP_EQ : SHMEM_CMP_NE;
    shmemx_req_h pending[2];
    /* The peer never joins the second collective. */
    shmemx_sync_nb(SHMEM_TEAM_WORLD, &pending[0]);
    if (shmem_my_pe() == 0) shmemx_sync_nb(SHMEM_TEAM_WORLD, &pending[1]);
    shmem_barrier_all();
    for (; shmem_my_pe() == 0 && routines->name; routines++) {
        int is_chosen = argc == 2;
        for (int i = 2; i < argc; i++) is_chosen |= strcmp(argv[i], routines->name) == 0;
        request = pending[strcmp(routines->name, "shmemx_req_wait") != 0];
        if (is_chosen) try_routine(routines);
    }
    /* The routines have left things open, such as a second init. */
    if (shmem_my_pe() == 0) shmem_global_exit(0);
    shmemx_drain();
    return 1;
}
