// What operations cost on an RDMA device, in counts that do not depend on its speed. PE 0 aims them at the last PE.
//
// "lone" rows are the packets of one operation and its quiet: two are one round trip. The other rows of packets are
// for each 1,000 operations. The counter covers both directions, since the PEs share the device of tests/rdma/guest.
#include <unistd.h>

#include "resources.h"

enum { LONE = 100, STREAM = 20000, SLOTS = 4096, MIB = 1 << 20 };

static long* slots;
static long local[SLOTS];
static uint64_t signals;
static int target;

// The kernel refreshes the count every 10 ms.
static double packets(void) {
    usleep(30000);
    return number_in("/sys/class/infiniband/rxe0/ports/1/hw_counters/sent_pkts");
}

// Those of the whole machine, shared out.
static void report_registrations(const char* row) {
    if (!wanted(row)) return;
    FILE* listing = popen("rdma resource show mr", "r");
    check(listing != NULL, "the rdma command");
    int lines = 0;
    for (int c = 0; c != EOF; c = fgetc(listing)) lines += c == '\n';
    check(pclose(listing) == 0, "the rdma command");
    report(row, (double)lines / npes);
}

static double pinned(void) { return proc_mebibytes("/proc/self/status", "VmPin:"); }

static void put(long i) { shmem_long_p(&slots[i % SLOTS], i, target); }
static void get(long i) { shmem_long_get_nbi(&local[i % SLOTS], &slots[i % SLOTS], 1, target); }
static void add(long i) { shmem_long_atomic_inc(&slots[i % SLOTS], target); }
static void put_fence(long i) { put(i), shmem_fence(); }
static void put_signal(long i) {
    shmem_long_put_signal_nbi(&slots[i % SLOTS], local, 1, &signals, 1, SHMEM_SIGNAL_ADD, target);
}
static void strided_put(long i) {
    if (i % 16 == 0) shmem_long_iput(slots, local, 3, 2, 16, target);
}
static void strided_get(long i) {
    if (i % 1000 == 0) shmem_long_iget(local, slots, 3, 2, 1000, target);
}
static void add_to_neighbour(long i) { shmem_long_atomic_fetch_inc(&slots[i % SLOTS], 1); }

static void count(const char* row, void (*operation)(long), long times) {
    if (!wanted(row)) return;
    shmem_barrier_all();
    const double before = packets();
    for (long i = 0; me == 0 && i < times; i++) {
        operation(i);
        if (times == LONE) shmem_quiet();
    }
    shmem_quiet();
    report(row, (packets() - before) / (double)times * (times == STREAM ? 1000 : 1));
}

static void count_memory(void) {
    report("pinned_mib_at_start", pinned());
    report_registrations("registrations_at_start");
    const long size = 256L * MIB + 4096;
    char* block = symmetric_array(size, 1);
    for (long at = 0; at < size; at += MIB) shmem_char_g(block + at, (me + 1) % npes);
    shmem_barrier_all();
    report("pinned_mib_with_256", pinned());
    report_registrations("registrations_with_256");
    const double before = pinned();
    shmem_ctx_t ctx = SHMEM_CTX_INVALID;
    check(shmem_ctx_create(0, &ctx) == 0, "a context");
    shmem_ctx_char_g(ctx, block, (me + 1) % npes);
    report("pinned_mib_for_a_context", pinned() - before);
    shmem_ctx_destroy(ctx);
    shmem_free(block);
}

int main(int argc, char** argv) {
    (void)argc;
    start_benchmark(argv);
    target = npes - 1;
    slots = symmetric_array(SLOTS, sizeof *slots);
    count("first_put", put, 1);
    count("lone_put", put, LONE);
    count("lone_get", get, LONE);
    count("lone_add", add, LONE);
    count("lone_put_signal", put_signal, LONE);
    count("stream_put", put, STREAM);
    count("stream_get", get, STREAM);
    count("stream_add", add, STREAM);
    count("stream_put_fence", put_fence, STREAM);
    count("stream_put_signal", put_signal, STREAM);
    count("stream_strided_put", strided_put, STREAM);
    count("stream_strided_get", strided_get, STREAM);
    if (npes > 2) count("neighbour_add", add_to_neighbour, STREAM);
    if (wanted("pinned") || wanted("registrations")) count_memory();
    shmem_finalize();
    return 0;
}
