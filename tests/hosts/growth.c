// growth SECONDS: the last PE is stopped for that long, while every other waits for an answer from it. PE 0 prints what
// a PE uses on average, after the first barrier and again after the wait. Packets include the launcher's.
#include <signal.h>
#include <unistd.h>

#include "../../bench/programs/resources.h"

static int inherited_descriptors;  // Hydra leaves open two for each host that it started earlier

static void report_use(const char* when) {
    const double own_packets =
        number_in("/sys/class/net/eth0/statistics/tx_packets") / shmem_team_n_pes(SHMEM_TEAM_SHARED);
    const double own_memory = proc_mebibytes("/proc/self/smaps_rollup", "Pss:");
    const Summary descriptors = over_all_pes(open_descriptors() - inherited_descriptors);
    const double memory = over_all_pes(own_memory).mean;
    const double packets = over_all_pes(own_packets).mean;
    if (me != 0) return;
    printf("%s.descriptors %.1f\n%s.most_descriptors %.0f\n", when, descriptors.mean, when, descriptors.largest);
    printf("%s.memory_mib %.2f\n%s.packets %.1f\n", when, memory, when, packets);
}

static void stop_for(int seconds) {
    timer_t timer = NULL;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGCONT};
    const struct itimerspec delay = {.it_value = {.tv_sec = seconds}};
    check(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0 && timer_settime(timer, 0, &delay, NULL) == 0, "a timer");
    raise(SIGSTOP);
}

int main(int argc, char** argv) {
    static long number;
    check(argc == 2, "launch (give the seconds)");
    inherited_descriptors = open_descriptors();
    start_benchmark(argv + 1);
    number = me + 1;
    report("pes", npes);
    shmem_barrier_all();
    report_use("start");
    me == npes - 1 ? stop_for(atoi(argv[1])) : (void)sleep(1);
    check(shmem_long_g(&number, npes - 1) == npes, "the late PE's value");
    report_use("late");
    shmem_finalize();
    return 0;
}
