// Given to the compiler with -include, this makes a program ask for SHMEM_THREAD_MULTIPLE.
#pragma once

#include <shmem.h>
#include <stdio.h>
#include <stdlib.h>

static inline void init_with_threads(void) {
    int provided = SHMEM_THREAD_SINGLE;
    if (shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided) == 0 && provided == SHMEM_THREAD_MULTIPLE) return;
    fputs("bench: SHMEM_THREAD_MULTIPLE was refused\n", stderr);
    exit(1);
}

#define shmem_init() init_with_threads()
