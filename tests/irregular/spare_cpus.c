/* Binds itself to the first CPU that it may use, and waits until the progress thread has the others too. */
#define _GNU_SOURCE
#include <dirent.h>
#include <sched.h>
#include <string.h>

#include "check.h"

static int cpus_of_progress_thread(void) {
    int count = 0;
    DIR* threads = opendir("/proc/self/task");
    for (struct dirent* entry; (entry = readdir(threads)) != NULL;) {
        char text[300] = "";
        snprintf(text, sizeof text, "/proc/self/task/%s/comm", entry->d_name);
        FILE* name = fopen(text, "r");
        cpu_set_t cpus;
        if (name && fgets(text, sizeof text, name) && strcmp(text, "shmem-progress\n") == 0 &&
            sched_getaffinity(atoi(entry->d_name), sizeof cpus, &cpus) == 0)
            count = CPU_COUNT(&cpus);
        if (name) fclose(name);
    }
    closedir(threads);
    return count;
}

int main(void) {
    cpu_set_t cpus;
    CHECK(sched_getaffinity(getppid(), sizeof cpus, &cpus) == 0);
    const int allowed = CPU_COUNT(&cpus);
    for (int cpu = CPU_SETSIZE - 1; CPU_COUNT(&cpus) > 1; cpu--) CPU_CLR(cpu, &cpus);
    CHECK(sched_setaffinity(0, sizeof cpus, &cpus) == 0);
    shmem_init();
    check_pe_count();
    while (cpus_of_progress_thread() != allowed) usleep(1000);
    CHECK(sched_getaffinity(0, sizeof cpus, &cpus) == 0 && CPU_COUNT(&cpus) == 1);
    shmem_finalize();
    return 0;
}
