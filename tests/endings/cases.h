/* Shared by the programs that hold several ways to end: PROGRAM CASE runs one. ending_cases.py says how each must end.
 */
#pragma once

#include <pthread.h>
#include <shmem.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "check.h"

static int me, npes, last;
static long never_set;

/* The soak sets DELAY_SEED, so that the PEs reach each point in a different order in every job. */
static inline void random_delay(unsigned point) {
    const char* seed = getenv("DELAY_SEED");
    if (!seed) return;
    unsigned state = (unsigned)atoi(seed) * 7919U + point * 104729U + (unsigned)me * 1299709U;
    unsigned longest_us = 1U << (rand_r(&state) % 16);
    usleep((unsigned)rand_r(&state) % longest_us);
}

static inline void learn_ranks(void) {
    check_pe_count();
    me = shmem_my_pe();
    npes = shmem_n_pes();
    last = npes - 1;
    random_delay(1);
}

static inline void init(void) {
    shmem_init();
    learn_ranks();
}

static inline void legacy_init(void) {
    start_pes(0);
    learn_ranks();
}

static inline void threaded_init(void) {
    int provided = -1;
    CHECK(shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided) == 0 && provided == SHMEM_THREAD_MULTIPLE);
    learn_ranks();
}

static inline int next_pe(void) { return (me + 1) % npes; }

/* Left in the stdio buffer on purpose: an orderly end must flush it. */
static inline void say_done(int pe) {
    if (me == pe) printf("done\n");
}

static inline void wait_forever(void) { shmem_long_wait_until(&never_set, SHMEM_CMP_EQ, -1); }

static inline void say_ready(void) { printf("ready %d %d\n", me, (int)getpid()), fflush(stdout); }

static inline void sleep_forever(void) {
    for (;;) pause();
}

static inline void let_others_block(void) {
    shmem_barrier_all();
    random_delay(2);
    if (me == last && !getenv("DELAY_SEED")) usleep(100000);
}

static inline pthread_t spawn(void* (*body)(void*), void* argument) {
    pthread_t thread = 0;
    CHECK(pthread_create(&thread, NULL, body, argument) == 0);  // NOLINT(modernize-use-nullptr): C too
    return thread;
}

struct Case {
    const char* name;
    void (*run)(void);
};

#define CASE(name) \
    { #name, name }

/* `cases` ends with an empty entry. */
static inline int run_case(const struct Case* cases, int argc, char** argv) {
    for (; argc == 2 && cases->name; cases++) {
        if (strcmp(argv[1], cases->name) != 0) continue;
        cases->run();
        return 0;
    }
    fprintf(stderr, "usage: %s CASE\n", argv[0]);
    return 2;
}
