// Hash-table count: every PE counts random keys in an open-addressed table that is spread over all PEs, 8 MiB on each
// and at most half full. The figures are nanoseconds per key of one PE.
#include "ways.h"

enum { SLOTS = 1 << 19 };

typedef struct {
    uint64_t key;  // 0 while the slot is free
    uint64_t count;
} Slot;

static Slot* table;

static uint64_t key_of(int pe, size_t i) {
    return 1 + ((scramble(random_seed(pe) + i) >> 32) * (SLOTS / 2 * (uint64_t)npes) >> 32);
}
static Place home_of(uint64_t key) { return place_of(scramble(key), SLOTS); }

static inline void count_remotely(size_t i, void* unused) {
    (void)unused;
    const uint64_t key = key_of(me, i);
    const Place home = home_of(key);
    for (size_t slot = home.cell;; slot = (slot + 1) % SLOTS) {
        const uint64_t found = shmem_uint64_atomic_compare_swap(&table[slot].key, 0, key, home.pe);
        if (found != 0 && found != key) continue;
        shmem_uint64_atomic_inc(&table[slot].count, home.pe);
        return;
    }
}

static void plain(long n) {
    for (long i = 0; i < n; i++) count_remotely(i, NULL);
    shmem_barrier_all();
}

static void forall(long n) {
    shmemx_forall(n, count_remotely, NULL);
    shmem_barrier_all();
}

static inline Slot* slot_for(uint64_t key) {
    size_t slot = home_of(key).cell;
    while (table[slot].key != key && table[slot].key != 0) slot = (slot + 1) % SLOTS;
    return &table[slot];
}

static inline void count_locally(uint64_t key) {
    Slot* slot = slot_for(key);
    slot->key = key;
    slot->count++;
}

static shmemx_handler_t for_calls, for_items;

static inline void on_key(const void* data, size_t bytes, int from, void* unused) {
    (void)bytes, (void)from, (void)unused;
    count_locally(*(const uint64_t*)data);
}

ITEMS_HANDLER(on_keys, on_key, uint64_t)

static void count_with(shmemx_handler_t count_key, long n) {
    for (long i = 0; i < n; i++) {
        const uint64_t key = key_of(me, i);
        shmemx_call(count_key, &key, sizeof key, home_of(key).pe);
    }
    shmemx_drain();
}

static void calls(long n) { count_with(for_calls, n); }
static void items(long n) { count_with(for_items, n); }

static Exchange keys;

static void by_hand(long n) {
    for (long first = 0; first < n; first += ITEMS_PER_ROUND) {
        for (long i = first, end = smaller(first + ITEMS_PER_ROUND, n); i < end; i++) {
            const uint64_t key = key_of(me, i);
            add_item(&keys, home_of(key).pe, &key, sizeof key);
        }
        send_round(&keys);
        for (int pe = 0; pe < npes; pe++) {
            const uint64_t* arrived = items_from(&keys, pe);
            for (size_t k = 0, count = count_from(&keys, pe, sizeof *arrived); k < count; k++)
                count_locally(arrived[k]);
        }
    }
}

static void clear(void) { memset(table, 0, SLOTS * sizeof *table); }

// Taking back what every PE must have counted here leaves only zeros.
static void verify(long n) {
    for (int pe = 0; pe < npes; pe++) {
        for (long i = 0; i < n; i++)
            if (home_of(key_of(pe, i)).pe == me) slot_for(key_of(pe, i))->count--;
    }
    for (size_t slot = 0; slot < SLOTS; slot++) check(table[slot].count == 0, "count");
}

int main(int argc, char** argv) {
    (void)argc;
    start_benchmark(argv);
    table = symmetric_array(SLOTS, sizeof *table);
    for_calls = shmemx_register(on_key, NULL);
    for_items = shmemx_register_items(sizeof(uint64_t), on_keys, NULL);
    keys = make_exchange(ITEMS_PER_ROUND * sizeof(uint64_t));
    measure_ways("count", clear, (Ways){plain, forall, calls, items, by_hand}, verify);
    shmem_finalize();
    return 0;
}
