// What a PE uses of its host, read from /proc, and ways to sum that up over the job.
#pragma once

#include <dirent.h>

#include "measure.h"

// Reads a line such as "Pss:  1024 kB".
static inline double proc_mebibytes(const char* path, const char* field) {
    FILE* file = fopen(path, "r");
    check(file != NULL, path);
    char line[256];
    double kibibytes = -1;
    while (fgets(line, sizeof line, file))
        if (strncmp(line, field, strlen(field)) == 0) kibibytes = strtod(line + strlen(field), NULL);
    fclose(file);
    check(kibibytes >= 0, field);
    return kibibytes / 1024;
}

static inline double number_in(const char* path) {
    char text[32] = "";
    FILE* file = fopen(path, "r");
    check(file != NULL && fgets(text, sizeof text, file) != NULL, path);
    fclose(file);
    return strtod(text, NULL);
}

static inline int open_descriptors(void) {
    DIR* directory = opendir("/proc/self/fd");
    check(directory != NULL, "/proc/self/fd");
    int count = -1;  // leaves out the directory's own
    for (struct dirent* entry = readdir(directory); entry; entry = readdir(directory)) count += entry->d_name[0] != '.';
    closedir(directory);
    return count;
}

typedef struct {
    double mean, largest;
} Summary;

// Collective. By reduction, since reading from every PE would open the connections that are being counted.
static inline Summary over_all_pes(double mine) {
    static double value, sum, largest, work[SHMEM_REDUCE_MIN_WRKDATA_SIZE + 1];
    static long sync_words[SHMEM_REDUCE_SYNC_SIZE];
    for (int i = 0; i < SHMEM_REDUCE_SYNC_SIZE; i++) sync_words[i] = SHMEM_SYNC_VALUE;
    value = mine;
    shmem_barrier_all();
    shmem_double_sum_to_all(&sum, &value, 1, 0, 0, npes, work, sync_words);
    shmem_barrier_all();
    shmem_double_max_to_all(&largest, &value, 1, 0, 0, npes, work, sync_words);
    shmem_barrier_all();
    return (Summary){sum / npes, largest};
}
