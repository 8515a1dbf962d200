/* A program of named scenarios: the first argument picks one, which runs between init and finalize. */
#ifndef QUIETUS_TESTS_SCENARIO_H
#define QUIETUS_TESTS_SCENARIO_H

#include <string.h>

#include "check.h"

static int me, npes;

enum start { AFTER_INIT, AFTER_INIT_FOR_THREADS, WITHOUT_INIT };

struct scenario {
    const char* name;
    void (*body)(void);
    enum start start;
    const struct scenario* next;
};

static const struct scenario* scenarios;

#define LIST_SCENARIO(name, start)                                 \
    static void name(void);                                        \
    __attribute__((constructor)) static void list_##name(void) {   \
        static struct scenario entry = {#name, name, start, NULL}; \
        entry.next = scenarios;                                    \
        scenarios = &entry;                                        \
    }                                                              \
    static void name(void)
#define SCENARIO(name) LIST_SCENARIO(name, AFTER_INIT)
/* Runs under SHMEM_THREAD_MULTIPLE. */
#define THREADED_SCENARIO(name) LIST_SCENARIO(name, AFTER_INIT_FOR_THREADS)
#define SCENARIO_BEFORE_INIT(name) LIST_SCENARIO(name, WITHOUT_INIT)

/* Tells the test a value that it cannot know beforehand, as a line "pe key value". */
#define TELL(key, format, value) (printf("%d %s " format "\n", me, key, value), fflush(stdout))
#define TELL_ADDRESS(address) TELL("address", "%p", (void*)(address))

/* Runs a statement, and tells the test its line. The call must not become a jump, which has no return address. */
#define MARK(key, ...)             \
    do {                           \
        TELL(key, "%d", __LINE__); \
        __VA_ARGS__;               \
        __asm__ volatile("");      \
    } while (0)

/* A mistake of PE 1 alone. The others go on to finalize. */
#define PE_1(...) \
    if (me == 1) MARK("line", __VA_ARGS__)

#define EVERY_PE(...) MARK("line", __VA_ARGS__)

int main(int argc, char** argv) {
    const struct scenario* chosen = scenarios;
    while (chosen && (argc < 2 || strcmp(chosen->name, argv[1]) != 0)) chosen = chosen->next;
    CHECK(chosen);
    if (chosen->start == WITHOUT_INIT) chosen->body();
    int level;
    if (chosen->start == AFTER_INIT_FOR_THREADS) {
        CHECK(shmem_init_thread(SHMEM_THREAD_MULTIPLE, &level) == 0);
    } else {
        shmem_init();
    }
    check_pe_count();
    me = shmem_my_pe();
    npes = shmem_n_pes();
    chosen->body();
    shmem_finalize();
    return 0;
}

#endif
