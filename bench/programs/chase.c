// Pointer chase: every PE follows many chains of 16 links through a table that is spread over all PEs, 8 MiB on each,
// and notes where each ends. The figures are nanoseconds per link of one PE.
#include "ways.h"

enum { CELLS = 1 << 20, CHAINS = 1 << 16, LINKS = 16 };

static Place *table, *ends;

static Place link_at(Place place) { return place_of(scramble((uint64_t)place.pe * CELLS + place.cell), CELLS); }
static Place start_of(size_t chain) { return place_of(scramble(random_seed(me) + chain), CELLS); }
static long chains_for(long links) { return (links + LINKS - 1) / LINKS; }

static inline void follow(size_t chain, void* unused) {
    (void)unused;
    Place place = start_of(chain);
    for (int link = 0; link < LINKS; link++) {
        const uint64_t next = shmem_uint64_g((uint64_t*)&table[place.cell], place.pe);
        memcpy(&place, &next, sizeof place);
    }
    ends[chain] = place;
}

static void plain(long n) {
    for (n = chains_for(n); n > 0; n -= CHAINS)
        for (long chain = 0, count = smaller(n, CHAINS); chain < count; chain++) follow(chain, NULL);
    shmem_barrier_all();
}

static void forall(long n) {
    for (n = chains_for(n); n > 0; n -= CHAINS) shmemx_forall(smaller(n, CHAINS), follow, NULL);
    shmem_barrier_all();
}

// In the other ways a walker goes to the PE of each link, and at last back home.
typedef struct {
    Place place;
    uint64_t errand;  // from the top down: the home PE, the chain, the links that are left
} Walker;

static Walker walker_for(long chain) { return (Walker){start_of(chain), (uint64_t)me << 32 | chain << 8 | LINKS}; }
static size_t chain_of(Walker walker) { return (uint32_t)walker.errand >> 8; }
static int has_arrived(Walker walker) { return (uint8_t)walker.errand == 0; }
static int next_pe(Walker walker) { return has_arrived(walker) ? (int)(walker.errand >> 32) : walker.place.pe; }
static Walker moved(Walker walker) { return (Walker){table[walker.place.cell], walker.errand - 1}; }

static shmemx_handler_t walk, for_calls, for_items;

static inline void on_walker(const void* data, size_t bytes, int from, void* unused) {
    (void)bytes, (void)from, (void)unused;
    const Walker* walker = data;
    if (has_arrived(*walker)) {
        ends[chain_of(*walker)] = walker->place;
    } else {
        const Walker next = moved(*walker);
        shmemx_call(walk, &next, sizeof next, next_pe(next));
    }
}

// Having the walkers that follow at hand, it asks for their cells early.
static void on_walkers(const void* items, size_t count, int from, void* unused) {
    enum { AHEAD = 16 };
    const Walker* arrived = items;
    for (size_t k = 0; k < count; k++) {
        if (k + AHEAD < count) __builtin_prefetch(&table[arrived[k + AHEAD].place.cell]);
        on_walker(&arrived[k], sizeof *arrived, from, unused);
    }
}

static void walk_with(shmemx_handler_t handler, long n) {
    walk = handler;
    for (n = chains_for(n); n > 0; n -= CHAINS) {
        for (long chain = 0, count = smaller(n, CHAINS); chain < count; chain++) {
            const Walker walker = walker_for(chain);
            shmemx_call(walk, &walker, sizeof walker, next_pe(walker));
        }
    }
    shmemx_drain();
}

static void calls(long n) { walk_with(for_calls, n); }
static void items(long n) { walk_with(for_items, n); }

static Exchange walkers;

static void walk_round(long first, long end) {
    for (long chain = first; chain < end; chain++) {
        const Walker walker = walker_for(chain);
        add_item(&walkers, next_pe(walker), &walker, sizeof walker);
    }
    for (int link = 0; link <= LINKS; link++) {
        send_round(&walkers);
        for (int pe = 0; pe < npes; pe++) {
            const Walker* arrived = items_from(&walkers, pe);
            for (size_t k = 0, count = count_from(&walkers, pe, sizeof *arrived); k < count; k++) {
                if (link == LINKS) {
                    ends[chain_of(arrived[k])] = arrived[k].place;
                } else {
                    const Walker next = moved(arrived[k]);
                    add_item(&walkers, next_pe(next), &next, sizeof next);
                }
            }
        }
    }
}

static void by_hand(long n) {
    for (n = chains_for(n); n > 0; n -= CHAINS) {
        for (long first = 0, count = smaller(n, CHAINS); first < count; first += ITEMS_PER_ROUND)
            walk_round(first, smaller(first + ITEMS_PER_ROUND, count));
    }
}

static void verify(long n) {
    for (long chain = 0; chain < smaller(chains_for(n), CHAINS); chain++) {
        Place place = start_of(chain);
        for (int link = 0; link < LINKS; link++) place = link_at(place);
        check(ends[chain].cell == place.cell && ends[chain].pe == place.pe, "chase");
        ends[chain].pe = -1;
    }
}

int main(int argc, char** argv) {
    (void)argc;
    start_benchmark(argv);
    table = symmetric_array(CELLS, sizeof *table);
    ends = private_array(CHAINS, sizeof *ends);
    for (uint32_t cell = 0; cell < CELLS; cell++) table[cell] = link_at((Place){cell, me});
    for_calls = shmemx_register(on_walker, NULL);
    for_items = shmemx_register_items(sizeof(Walker), on_walkers, NULL);
    walkers = make_exchange((size_t)npes * ITEMS_PER_ROUND * sizeof(Walker));
    measure_ways("chase", NULL, (Ways){plain, forall, calls, items, by_hand}, verify);
    shmem_finalize();
    return 0;
}
