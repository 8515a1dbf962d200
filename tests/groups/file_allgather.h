/* An allgather through files in $GROUP_DIRECTORY, for processes that side-by-side has started. */
#ifndef QUIETUS_TESTS_FILE_ALLGATHER_H
#define QUIETUS_TESTS_FILE_ALLGATHER_H

#include <shmemx.h>

#include "check.h"

struct file_group {
    const char* name; /* another for each init */
    int pe;
    int npes;
    int steps;
};

static inline int number_in(const char* variable) {
    const char* text = getenv(variable);
    CHECK(text != NULL);
    return atoi(text);
}

static inline int file_allgather(const void* own, void* all, size_t bytes, void* arg) {
    struct file_group* group = (struct file_group*)arg;
    char path[4096];
    for (int turn = -1; turn < group->npes; turn++) {
        const int pe = turn < 0 ? group->pe : turn;
        snprintf(path, sizeof path, "%s/%s.%d.%d", getenv("GROUP_DIRECTORY"), group->name, group->steps, pe);
        for (size_t moved = 0; moved != bytes; usleep(moved != bytes ? 1000 : 0)) {
            FILE* file = fopen(path, turn < 0 ? "w" : "r");
            if (file == NULL) continue;
            moved = turn < 0 ? fwrite(own, 1, bytes, file) : fread((char*)all + (size_t)pe * bytes, 1, bytes, file);
            fclose(file);
        }
    }
    group->steps++;
    return 0;
}

static inline void join(const char* name, int pe, int npes) {
    struct file_group group = {name, pe, npes, 0};
    int provided = -1;
    CHECK(shmemx_init_group(pe, npes, file_allgather, &group, SHMEM_THREAD_MULTIPLE, &provided) == 0);
    CHECK(provided == SHMEM_THREAD_MULTIPLE && shmem_my_pe() == pe && shmem_n_pes() == npes);
}

#endif
