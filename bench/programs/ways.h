// What the irregular kernels share. Each is written five ways, which are its rows: a plain loop, the same loop in
// shmemx_forall, remote calls that are handled one by one or as items, and aggregation by hand. Only Quietus builds
// them.
#pragma once

#include <shmemx.h>

#include "measure.h"

typedef struct {
    void (*plain)(long n);
    void (*forall)(long n);
    void (*calls)(long n);
    void (*items)(long n);
    void (*by_hand)(long n);
} Ways;

static inline void measure_ways(const char* kernel, void (*prepare)(void), Ways ways, void (*verify)(long n)) {
    const char* const names[] = {"plain", "forall", "calls", "items", "by_hand"};
    void (*const runs[])(long) = {ways.plain, ways.forall, ways.calls, ways.items, ways.by_hand};
    for (int way = 0; way < 5; way++) {
        char name[NAME_SIZE];
        snprintf(name, sizeof name, "%s.%s", kernel, names[way]);
        if (wanted(name)) report(name, measure((Benchmark){prepare, runs[way], verify}));
    }
}

// Makes the handler of items that does for each what ONE does for a call.
#define ITEMS_HANDLER(NAME, ONE, TYPE)                                                              \
    static void NAME(const void* items, size_t count, int from, void* unused) {                     \
        for (size_t k = 0; k < count; k++) ONE((const TYPE*)items + k, sizeof(TYPE), from, unused); \
    }

static inline long smaller(long a, long b) { return a < b ? a : b; }

static inline uint64_t scramble(uint64_t x) {
    x = next_random(x);
    return next_random(x ^ x >> 32);
}

// A cell of a table that is spread over the PEs.
typedef struct {
    uint32_t cell;
    int32_t pe;
} Place;

// `cells` is a power of two.
static inline Place place_of(uint64_t random, size_t cells) {
    return (Place){(uint32_t)((random >> 16) & (cells - 1)), random_pe(random)};
}

// Aggregation by hand: in each round a PE fills a buffer for every other, and sends them all before one barrier.
// The buffers hold whatever a round can bring, so adding an item needs no check.
enum { ITEMS_PER_ROUND = 1 << 14 };

typedef struct {
    size_t buffer_size;
    char* outgoing;
    char** cursors;
    char* incoming;  // two sets, used in turn, so that no second barrier is needed
    long* incoming_sizes;
    size_t turn;
} Exchange;

static inline char* outgoing_for(const Exchange* exchange, int pe) {
    return exchange->outgoing + (size_t)pe * exchange->buffer_size;
}

static inline Exchange make_exchange(size_t buffer_size) {
    Exchange exchange = {.buffer_size = buffer_size};
    exchange.outgoing = private_array(npes, buffer_size);
    exchange.cursors = private_array(npes, sizeof(char*));
    exchange.incoming = symmetric_array(2 * (size_t)npes, buffer_size);
    exchange.incoming_sizes = symmetric_array(2 * (size_t)npes, sizeof(long));
    for (int pe = 0; pe < npes; pe++) exchange.cursors[pe] = outgoing_for(&exchange, pe);
    return exchange;
}

static inline void add_item(const Exchange* exchange, int pe, const void* item, size_t size) {
    char* cursor = exchange->cursors[pe];
    memcpy(cursor, item, size);
    exchange->cursors[pe] = cursor + size;
}

static inline void send_round(Exchange* exchange) {
    exchange->turn = npes - exchange->turn;
    const size_t slot = exchange->turn + me;
    for (int step = 1; step <= npes; step++) {
        const int pe = (me + step) % npes;
        char* buffer = outgoing_for(exchange, pe);
        const long size = exchange->cursors[pe] - buffer;
        shmem_putmem_nbi(exchange->incoming + slot * exchange->buffer_size, buffer, size, pe);
        shmem_long_p(&exchange->incoming_sizes[slot], size, pe);
        exchange->cursors[pe] = buffer;
    }
    shmem_barrier_all();
}

static inline const void* items_from(const Exchange* exchange, int pe) {
    return exchange->incoming + (exchange->turn + pe) * exchange->buffer_size;
}

static inline size_t count_from(const Exchange* exchange, int pe, size_t item_size) {
    return exchange->incoming_sizes[exchange->turn + pe] / item_size;
}
