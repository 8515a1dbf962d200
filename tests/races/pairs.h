// Pairs of programs for the race checker. "PROGRAM NAME racy" and "PROGRAM NAME right" run one of a pair on 4 PEs.
// In the racy one, the lines marked "races" must be reported as one race, with each text that follows "says".
#pragma once

#include <shmemx.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int me, right;
static struct {
    const char* name;
    void (*run)(void);
} pairs[128];
static int pair_count;

#define PAIR(NAME)                                              \
    static void NAME(void);                                     \
    __attribute__((constructor)) static void add_##NAME(void) { \
        pairs[pair_count].name = #NAME;                         \
        pairs[pair_count++].run = NAME;                         \
    }                                                           \
    static void NAME(void)

// Keeps a load, or the stores to a buffer, from being optimized away.
#define USE(VALUE) __asm__ volatile("" : : "r"(VALUE) : "memory")

int main(int argc, char** argv) {  // NOLINT(misc-definitions-in-headers): one file of each program includes it
    int provided = 0;
    shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided);
    if (argc != 3 || shmem_n_pes() != 4) shmem_global_exit(2);
    me = shmem_my_pe();
    right = strcmp(argv[2], "right") == 0;
    int found = 0;
    while (found < pair_count && strcmp(pairs[found].name, argv[1]) != 0) found++;
    if (found == pair_count) shmem_global_exit(3);
    pairs[found].run();
    shmem_finalize();
    if (me == 0) puts("ran to the end");
    return 0;
}
