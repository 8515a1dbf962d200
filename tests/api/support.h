// What the programs of this directory share: their place in the ring of PEs, and repeatable data.
#pragma once

#include <shmem.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "check.h"

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

static int me, npes, left, right;

static inline void find_neighbours(void) {
    check_pe_count();
    me = shmem_my_pe();
    npes = shmem_n_pes();
    left = (me + npes - 1) % npes;
    right = (me + 1) % npes;
}

static inline void* symmetric_zeros(size_t bytes) {
    void* block = shmem_calloc(1, bytes);
    CHECK(block);
    return block;
}

// The world's PEs numbered backwards, so that a routine which ignores its team or context gives a wrong answer.
static inline shmem_team_t reversed_world(void) {
    shmem_team_t team = SHMEM_TEAM_INVALID;
    const shmem_team_config_t config = {0};
    CHECK(shmem_team_split_strided(SHMEM_TEAM_WORLD, npes - 1, -1, npes, &config, 0, &team) == 0);
    return team;
}

static inline int reversed(int pe) { return npes - 1 - pe; }

// SplitMix64.
static inline uint64_t mix(uint64_t x) {
    x += 0x9e3779b97f4a7c15U;
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9U;
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebU;
    return x ^ (x >> 31);
}

static inline uint64_t random_below(uint64_t* state, uint64_t bound) { return mix((*state)++) % bound; }

// A number from 0 to `most` whose every order of magnitude is equally likely.
static inline size_t random_size(uint64_t* state, size_t most) {
    const uint64_t bits = 64 - __builtin_clzll(most);
    const size_t bound = (size_t)2 << random_below(state, bits);
    return random_below(state, bound < most + 1 ? bound : most + 1);
}

static inline void fill_pattern(void* buffer, size_t bytes, uint64_t seed) {
    unsigned char* at = (unsigned char*)buffer;
    uint64_t word = mix(seed);
    for (; bytes >= sizeof word; at += sizeof word, bytes -= sizeof word, word += 0x9e3779b97f4a7c15U) {
        memcpy(at, &word, sizeof word);
    }
    memcpy(at, &word, bytes);
}

static inline int has_pattern(const void* buffer, size_t bytes, uint64_t seed) {
    const unsigned char* at = (const unsigned char*)buffer;
    uint64_t word = mix(seed);
    for (; bytes >= sizeof word; at += sizeof word, bytes -= sizeof word, word += 0x9e3779b97f4a7c15U) {
        uint64_t found;
        memcpy(&found, at, sizeof found);
        if (found != word) return 0;
    }
    return memcmp(at, &word, bytes) == 0;
}

static inline int all_bytes_are(const void* buffer, size_t bytes, unsigned char value) {
    const unsigned char* at = (const unsigned char*)buffer;
    return bytes == 0 || (at[0] == value && memcmp(at, at + 1, bytes - 1) == 0);
}

// Collective.
static inline int same_on_every_pe(uint64_t value) {
    static uint64_t mine[2], most[2];
    mine[0] = value;
    mine[1] = ~value;
    CHECK(shmem_uint64_max_reduce(SHMEM_TEAM_WORLD, most, mine, 2) == 0);
    return most[0] == value && most[1] == ~value;
}
