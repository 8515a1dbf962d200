// growth SECONDS: the last PE is stopped for that long, while every other waits for an answer from it. PE 0 prints the
// mean and the largest count of descriptors, and the mean memory in MiB, after the first barrier and again after the
// wait.
#include <signal.h>
#include <unistd.h>

#include "../../bench/programs/resources.h"

static void report_use(const char* when) {
    const double memory = proc_mebibytes("/proc/self/smaps_rollup", "Pss:");
    const Summary descriptors = over_all_pes(open_descriptors());
    const double mean_memory = over_all_pes(memory).mean;
    if (me == 0) printf("%s %d %.1f %.0f %.2f\n", when, npes, descriptors.mean, descriptors.largest, mean_memory);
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
    start_benchmark(argv + 1);
    number = me + 1;
    shmem_barrier_all();
    report_use("start");
    me == npes - 1 ? stop_for(atoi(argv[1])) : (void)sleep(1);
    check(shmem_long_g(&number, npes - 1) == npes, "the late PE's value");
    report_use("late");
    shmem_finalize();
    return 0;
}
