// Puts and gets from PE 0 to the last PE, by size, in nanoseconds per message.
// A latency row completes each message before the next. A stream row keeps a window of them in flight, and so gives
// both the bandwidth and the message rate.
#include "measure.h"

enum { MAX_BYTES = 4 << 20, BUFFER_BYTES = 2 * MAX_BYTES, MAX_WINDOW = 64 };

typedef enum { PUT, GET } Direction;

static long *remote, *local;
static size_t bytes, window;
static size_t slots_used;
static int other;

static void put_latency(long n) {
    slots_used = 1;
    if (me != 0) return;
    for (long i = 0; i < n; i++) {
        shmem_putmem(remote, local, bytes, other);
        shmem_quiet();
    }
}

static void get_latency(long n) {
    slots_used = 1;
    if (me != 0) return;
    for (long i = 0; i < n; i++) shmem_getmem(local, remote, bytes, other);
}

static size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

static inline void stream(size_t n, Direction direction) {
    slots_used = smaller(n, window);
    if (me != 0) return;
    for (size_t done = 0; done < n; done += window) {
        size_t end = smaller(n - done, window) * bytes;
        for (size_t offset = 0; offset < end; offset += bytes) {
            if (direction == PUT)
                shmem_putmem_nbi((char*)remote + offset, (char*)local + offset, bytes, other);
            else
                shmem_getmem_nbi((char*)local + offset, (char*)remote + offset, bytes, other);
        }
        shmem_quiet();
    }
}
static void put_stream(long n) { stream((size_t)n, PUT); }
static void get_stream(long n) { stream((size_t)n, GET); }

static long payload(size_t word) { return (long)(word * MAX_BYTES + bytes); }

static void sweep(const char* series, void (*run)(long), Direction direction) {
    long* source = direction == PUT ? local : remote;
    long* dest = direction == PUT ? remote : local;
    int receiver = direction == PUT ? other : 0;
    for (bytes = sizeof(long); bytes <= MAX_BYTES; bytes *= 2) {
        char name[NAME_SIZE];
        name_by_size(name, series, bytes);
        if (!wanted(name)) continue;
        window = smaller(MAX_WINDOW, BUFFER_BYTES / bytes);
        size_t words = bytes / sizeof(long);
        for (size_t i = 0; i < window * words; i++) source[i] = me == receiver ? 0 : payload(i), dest[i] = 0;
        double ns = measure((Benchmark){NULL, run, NULL});
        if (me == receiver)
            for (size_t i = 0; i < slots_used * words; i++) check(dest[i] == payload(i), name);
        report(name, ns);
    }
}

int main(int argc, char** argv) {
    (void)argc;
    start_benchmark(argv);
    other = npes - 1;
    remote = symmetric_array(BUFFER_BYTES, 1);
    local = private_array(BUFFER_BYTES, 1);

    sweep("put_latency", put_latency, PUT);
    sweep("get_latency", get_latency, GET);
    sweep("put_stream", put_stream, PUT);
    sweep("get_stream", get_stream, GET);

    shmem_finalize();
    free(local);
    return 0;
}
