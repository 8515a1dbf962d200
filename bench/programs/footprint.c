// What a job costs before it does any work: milliseconds from the launch to the end of the first barrier, the mean
// memory of a PE (PSS, in MiB) and the most descriptors that any PE holds. The last two are taken again after every PE
// has written to every other.
#include "resources.h"

static void report_resources(const char* memory_row, const char* descriptors_row) {
    double memory = proc_mebibytes("/proc/self/smaps_rollup", "Pss:");
    int descriptors = open_descriptors();
    report(memory_row, over_all_pes(memory).mean);
    report(descriptors_row, over_all_pes(descriptors).largest);
}

static void write_to_every_pe(void) {
    long* greetings = symmetric_array(npes, sizeof *greetings);
    for (int i = 0; i < npes; i++) shmem_long_p(&greetings[me], me + 1, (me + i) % npes);
    shmem_barrier_all();
    for (int pe = 0; pe < npes; pe++) check(greetings[pe] == pe + 1, "the puts to every PE");
}

int main(int argc, char** argv) {
    (void)argc;
    start_benchmark(argv);
    shmem_barrier_all();
    const char* launched = getenv("BENCH_LAUNCHED_NS");  // on CLOCK_MONOTONIC
    if (launched) report("start_time", (now_ns() - strtod(launched, NULL)) / 1e6);
    report_resources("memory", "descriptors");
    if (wanted("all_pairs_memory") || wanted("all_pairs_descriptors")) {
        write_to_every_pe();
        report_resources("all_pairs_memory", "all_pairs_descriptors");
    }
    shmem_finalize();
    return 0;
}
