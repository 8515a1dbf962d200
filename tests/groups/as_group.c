/* Linked into any program, this makes each of its outermost inits that of a group. */
#include <pshmem.h>

#include "file_allgather.h"

static int join_unless_running(void) {
    static int inits;
    int is_running = 0;
    pshmem_query_initialized(&is_running);
    if (is_running) return 0;
    char name[16];
    snprintf(name, sizeof name, "init%d", inits++);
    join(name, number_in("PROCESS"), number_in("PROCESSES"));
    return 1;
}

void shmem_init(void) {
    if (!join_unless_running()) pshmem_init();
}

int shmem_init_thread(int requested, int* provided) {
    if (!join_unless_running()) return pshmem_init_thread(requested, provided);
    pshmem_query_thread(provided);
    return 0;
}

void start_pes(int npes) {
    (void)npes;
    join_unless_running();
}
