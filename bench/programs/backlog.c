// PE 0 aims 10^8 atomic adds, with no quiet, at a PE that it keeps stopped by signals for two thirds of the time, so
// both must be on one machine. Reports, in MiB, the highest resident memory of any PE and the most that it grew.
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "resources.h"

enum { ATOMICS = 100000000, COUNTERS = 1000, STOPPED_US = 200000, RUNNING_US = 100000 };

static atomic_int sent;

typedef struct {
    pid_t pid;
    char host[256];
} Process;

// Collective. On another host the same number would be some stranger's process.
static pid_t process_of(int pe) {
    Process *mine = symmetric_array(1, sizeof *mine), theirs;
    mine->pid = getpid();
    gethostname(mine->host, sizeof mine->host - 1);
    shmem_barrier_all();
    shmem_getmem(&theirs, mine, sizeof theirs, pe);
    check(theirs.pid > 1 && strcmp(theirs.host, mine->host) == 0, "launch (the PEs must share a host)");
    return theirs.pid;
}

static void* slow_down(void* target) {
    pid_t pid = *(pid_t*)target;
    while (!atomic_load(&sent)) {
        kill(pid, SIGSTOP);
        usleep(STOPPED_US);
        kill(pid, SIGCONT);
        usleep(RUNNING_US);
    }
    return NULL;
}

static void flood(long* counters, int target, pid_t target_pid) {
    pthread_t brake;
    check(pthread_create(&brake, NULL, slow_down, &target_pid) == 0, "starting a thread");
    for (long i = 0; i < ATOMICS; i++) shmem_long_atomic_add(&counters[i % COUNTERS], 1, target);
    atomic_store(&sent, 1);
    pthread_join(brake, NULL);
}

int main(int argc, char** argv) {
    (void)argc;
    start_benchmark(argv);
    int target = npes - 1;
    long* counters = symmetric_array(COUNTERS, sizeof *counters);
    pid_t target_pid = process_of(target);

    double before = proc_mebibytes("/proc/self/status", "VmRSS:");
    if (me == 0) flood(counters, target, target_pid);
    shmem_barrier_all();
    double peak = proc_mebibytes("/proc/self/status", "VmHWM:");

    if (me == target)
        for (int i = 0; i < COUNTERS; i++) check(counters[i] == ATOMICS / COUNTERS, "the counters");
    report("peak_memory", over_all_pes(peak).largest);
    report("added_memory", over_all_pes(peak - before).largest);
    shmem_finalize();
    return 0;
}
