// What the kernel says about this process's memory.
#pragma once

#include <time.h>

#include "../mistakes/scenario.h"

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define RIGHT ((me + 1) % npes)
#define LEFT ((me + npes - 1) % npes)

// The sum of a field of /proc/self/smaps, in bytes, over the readable mappings whose line holds `name`.
static inline size_t mapped(const char* name, const char* field) {
    FILE* file = fopen("/proc/self/smaps", "r");
    char line[4200];
    size_t sum = 0;
    int counts = 0;
    CHECK(file);
    while (fgets(line, sizeof line, file)) {
        const char* space = strchr(line, ' ');
        if (space[-1] != ':') counts = space[1] == 'r' && strstr(line, name);
        if (counts && strncmp(line, field, strlen(field)) == 0) sum += strtoul(space, NULL, 10) * KIB;
    }
    fclose(file);
    return sum;
}

static inline size_t resident_heap(void) { return mapped("shmem-heap", "Rss:"); }

// For what the progress thread does in its own time.
#define EVENTUALLY(...)                                                                        \
    for (const time_t deadline = time(NULL) + 15; !(__VA_ARGS__); usleep(10000)) {             \
        if (time(NULL) > deadline) check_failed(__FILE__, __LINE__, "in time, " #__VA_ARGS__); \
    }
