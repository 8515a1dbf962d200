// What the two bucket sorts share: the keys, the sort of one bucket by counting, and the check.
#pragma once

#include "measure.h"

enum { KEYS = 1 << 18, CAPACITY = 2 * KEYS, RANGE = 1 << 16 };

static int *keys, *bucket, *sorted;
static int *starts, *expected_counts;  // by key within this PE's range
static long sorted_size;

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

static void sort_bucket(long size) {
    sorted_size = size;
    memset(starts, 0, (RANGE + 1) * sizeof *starts);
    for (long i = 0; i < sorted_size; i++) starts[(bucket[i] & (RANGE - 1)) + 1]++;
    for (int i = 0; i < RANGE; i++) starts[i + 1] += starts[i];
    for (long i = 0; i < sorted_size; i++) sorted[starts[bucket[i] & (RANGE - 1)]++] = bucket[i];
    memset(bucket, 0, sorted_size * sizeof *bucket);  // so that a lost key shows in the next sort
}

static void verify(long n) {
    (void)n;
    long at = 0;
    for (int key = 0; key < RANGE; key++)
        for (int i = 0; i < expected_counts[key]; i++) check(sorted[at++] == me * RANGE + key, "the sorted keys");
    check(at == sorted_size, "the number of keys");
}

static void measure_sort(const char* name, void (*sort)(long)) {
    bucket = symmetric_array(CAPACITY, sizeof *bucket);
    keys = private_array(KEYS, sizeof *keys);
    sorted = private_array(CAPACITY, sizeof *sorted);
    starts = private_array(RANGE + 1, sizeof *starts);
    expected_counts = private_array(RANGE, sizeof *expected_counts);
    make_keys();
    report(name, measure((Benchmark){NULL, sort, verify}) / KEYS);
}
