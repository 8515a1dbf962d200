/* flood COUNT: every PE but 0 aims COUNT atomics at PE 0 with no quiet, while PE 0 is stopped half of the time.
 * Each PE prints by how many KiB its peak memory grew. */
#include <pthread.h>
#include <shmem.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "check.h"

enum { COUNTERS = 1021, FIRST_STOP_US = 1000000, SPELL_US = 50000 };

static long counters[COUNTERS], process_id;
static atomic_int finished;

static void* slow_down(void* target) {
    pid_t pid = *(pid_t*)target;
    for (useconds_t stop_us = FIRST_STOP_US; !finished; stop_us = SPELL_US) {
        kill(pid, SIGSTOP), usleep(stop_us);
        kill(pid, SIGCONT), usleep(SPELL_US);
    }
    return NULL;
}

static long peak_kib(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

int main(int argc, char** argv) {
    if (argc != 2) return 2;
    long count = strtol(argv[1], NULL, 10);
    process_id = getpid();
    shmem_init();
    check_pe_count();
    int me = shmem_my_pe();
    pid_t target = (pid_t)shmem_long_g(&process_id, 0);
    shmem_barrier_all();

    long before = peak_kib();
    pthread_t brake = 0;
    if (me == 1) CHECK(pthread_create(&brake, NULL, slow_down, &target) == 0);
    for (long i = 0; me != 0 && i < count; i++) shmem_long_atomic_add(&counters[i % COUNTERS], 1, 0);
    shmem_barrier_all();
    finished = 1;
    if (me == 1) pthread_join(brake, NULL);

    for (long i = 0; me == 0 && i < COUNTERS; i++) {
        CHECK(counters[i] == (shmem_n_pes() - 1) * (count / COUNTERS + (i < count % COUNTERS)));
    }
    printf("%ld\n", peak_kib() - before);
    shmem_finalize();
    return 0;
}
