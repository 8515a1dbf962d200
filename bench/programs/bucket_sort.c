// Sorts 262,144 random keys per PE. Each PE owns a range of keys. A sender gathers keys by owner, reserves room for a
// full parcel with a fetching add and puts it there; the owner then sorts by counting.
// The figure is nanoseconds per key of one PE.
#include "sorting.h"

enum { PARCEL_KEYS = 256 };

typedef struct {
    int count;
    int keys[PARCEL_KEYS];
} Parcel;

static long* bucket_size;
static Parcel* parcels;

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

static void sort(long n) {
    for (long i = 0; i < n; i++) {
        scatter_keys();
        shmem_barrier_all();
        sort_bucket(*bucket_size);
        *bucket_size = 0;
        shmem_barrier_all();
    }
}

int main(int argc, char** argv) {
    (void)argc;
    start_benchmark(argv);
    bucket_size = symmetric_array(1, sizeof *bucket_size);
    parcels = private_array(npes, sizeof *parcels);
    measure_sort("bucket_sort", sort);
    shmem_finalize();
    return 0;
}
