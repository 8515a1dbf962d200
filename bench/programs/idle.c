// The percentage of a core that the library's threads take on the busiest PE while the program sleeps.
// Each PE sends first, so that any timer that traffic arms has been armed.
#include <unistd.h>

#include "resources.h"

enum { SLEEP_SECONDS = 2 };

int main(int argc, char** argv) {
    (void)argc;
    start_benchmark(argv);
    long* received = symmetric_array(1, sizeof *received);
    shmem_long_p(received, 1, (me + 1) % npes);
    shmem_barrier_all();
    check(*received == 1, "the put");

    double start = now_ns(), cpu_start = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    for (unsigned left = SLEEP_SECONDS; left > 0;) left = sleep(left);
    double share = (clock_ns(CLOCK_PROCESS_CPUTIME_ID) - cpu_start) / (now_ns() - start);

    report("idle_cpu", over_all_pes(100 * share).largest);
    shmem_finalize();
    return 0;
}
