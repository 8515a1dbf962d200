// Sorts 262,144 random keys per PE. Each PE owns a range of keys. A sender gathers keys by owner, reserves room for a
// full parcel with a fetching add and puts it there; the owner then sorts by counting.
// The figure is nanoseconds per key of one PE.
#include "measure.h"

enum { KEYS = 1 << 18, CAPACITY = 2 * KEYS, RANGE = 1 << 16, PARCEL_KEYS = 256 };

typedef struct {
    int count;
    int keys[PARCEL_KEYS];
} Parcel;

static int *keys, *bucket, *sorted;
static int *starts, *expected_counts;  // by key within this PE's range
static long *bucket_size, sorted_size;
static Parcel* parcels;

static int key_of(uint64_t x) { return random_pe(x) * RANGE + (int)((x >> 20) % RANGE); }

// Every PE replays every PE's keys, to know what it must end up with.
static void make_keys(void) {
    for (int pe = 0; pe < npes; pe++) {
        uint64_t x = random_seed(pe);
        for (int i = 0; i < KEYS; i++) {
            x = next_random(x);
            int key = key_of(x);
            if (pe == me) keys[i] = key;
            if (key / RANGE == me) expected_counts[key % RANGE]++;
        }
    }
}

static void send_parcel(int owner) {
    Parcel* parcel = &parcels[owner];
    long offset = shmem_long_atomic_fetch_add(bucket_size, parcel->count, owner);
    check(offset + parcel->count <= CAPACITY, "the bucket's size");
    shmem_int_put(bucket + offset, parcel->keys, parcel->count, owner);
    parcel->count = 0;
}

static void scatter_keys(void) {
    for (int i = 0; i < KEYS; i++) {
        int owner = keys[i] / RANGE;
        Parcel* parcel = &parcels[owner];
        parcel->keys[parcel->count++] = keys[i];
        if (parcel->count == PARCEL_KEYS) send_parcel(owner);
    }
    for (int owner = 0; owner < npes; owner++)
        if (parcels[owner].count > 0) send_parcel(owner);
}

static void sort_bucket(void) {
    sorted_size = *bucket_size;
    memset(starts, 0, (RANGE + 1) * sizeof *starts);
    for (long i = 0; i < sorted_size; i++) starts[(bucket[i] & (RANGE - 1)) + 1]++;
    for (int i = 0; i < RANGE; i++) starts[i + 1] += starts[i];
    for (long i = 0; i < sorted_size; i++) sorted[starts[bucket[i] & (RANGE - 1)]++] = bucket[i];
    memset(bucket, 0, sorted_size * sizeof *bucket);  // so that a lost parcel shows in the next sort
    *bucket_size = 0;
}

static void sort(long n) {
    for (long i = 0; i < n; i++) {
        scatter_keys();
        shmem_barrier_all();
        sort_bucket();
        shmem_barrier_all();
    }
}

static void verify(long n) {
    (void)n;
    long at = 0;
    for (int key = 0; key < RANGE; key++)
        for (int i = 0; i < expected_counts[key]; i++) check(sorted[at++] == me * RANGE + key, "the sorted keys");
    check(at == sorted_size, "the number of keys");
}

int main(int argc, char** argv) {
    (void)argc;
    start_benchmark(argv);
    bucket = symmetric_array(CAPACITY, sizeof *bucket);
    bucket_size = symmetric_array(1, sizeof *bucket_size);
    keys = private_array(KEYS, sizeof *keys);
    sorted = private_array(CAPACITY, sizeof *sorted);
    starts = private_array(RANGE + 1, sizeof *starts);
    expected_counts = private_array(RANGE, sizeof *expected_counts);
    parcels = private_array(npes, sizeof *parcels);
    make_keys();
    report("bucket_sort", measure((Benchmark){NULL, sort, verify}) / KEYS);
    shmem_finalize();
    return 0;
}
