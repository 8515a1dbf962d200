// Breadth-first search, level by level, of a random graph with 8 edges from each vertex. A slow way gets a small graph,
// and a fast one up to 2^18 vertices on each PE. The figures are nanoseconds per edge of one PE.
#include "ways.h"

enum { MOST_VERTICES = 1 << 18, DEGREE = 8 };

// Vertices enter the queue once. The current level is the part from `first` to `end`.
static size_t vertices;
static int *levels, level;
static uint32_t* queue;
static long queued, first, end;

static inline Place neighbour(Place vertex, size_t edge) {
    return place_of(scramble(((uint64_t)vertex.pe * MOST_VERTICES + vertex.cell) * DEGREE + edge), vertices);
}

// The far end of the level's i-th edge.
static inline Place target_of(size_t i) { return neighbour((Place){queue[first + i / DEGREE], me}, i % DEGREE); }

static inline void visit_locally(uint32_t vertex) {
    if (levels[vertex] != 0) return;
    levels[vertex] = level + 1;
    queue[queued++] = vertex;
}

// `expand` follows this PE's edges of a level. It is also told how many the busiest PE has.
static void search(long n, void (*expand)(long edges, long most_edges)) {
    static long edges, most_edges;
    vertices = n < DEGREE ? 1 : smaller(n / DEGREE, MOST_VERTICES);
    for (; n > 0; n -= (long)vertices * DEGREE) {
        memset(levels, 0, vertices * sizeof *levels);
        queued = end = level = 0;
        if (me == 0) visit_locally(0);
        for (level = 1;; level++) {
            first = end, end = queued;
            edges = (end - first) * DEGREE;
            shmem_long_max_reduce(SHMEM_TEAM_WORLD, &most_edges, &edges, 1);
            if (most_edges == 0) break;
            expand(edges, most_edges);
        }
    }
}

static inline void visit_remotely(size_t i, void* unused) {
    (void)unused;
    const Place target = target_of(i);
    if (shmem_int_atomic_compare_swap(&levels[target.cell], 0, level + 1, target.pe) != 0) return;
    shmem_uint32_p(&queue[shmem_long_atomic_fetch_inc(&queued, target.pe)], target.cell, target.pe);
}

static void expand_plainly(long edges, long most_edges) {
    (void)most_edges;
    for (long i = 0; i < edges; i++) visit_remotely(i, NULL);
    shmem_barrier_all();
}

static void expand_in_forall(long edges, long most_edges) {
    (void)most_edges;
    shmemx_forall(edges, visit_remotely, NULL);
    shmem_barrier_all();
}

static shmemx_handler_t visit, for_calls, for_items;

static inline void on_visit(const void* data, size_t bytes, int from, void* unused) {
    (void)bytes, (void)from, (void)unused;
    visit_locally(*(const uint32_t*)data);
}

ITEMS_HANDLER(on_visits, on_visit, uint32_t)

static void expand_by_calls(long edges, long most_edges) {
    (void)most_edges;
    for (long i = 0; i < edges; i++) {
        const Place target = target_of(i);
        shmemx_call(visit, &target.cell, sizeof target.cell, target.pe);
    }
    shmemx_drain();
}

static Exchange visits;

static void expand_by_hand(long edges, long most_edges) {
    for (long start = 0; start < most_edges; start += ITEMS_PER_ROUND) {
        for (long i = start, stop = smaller(start + ITEMS_PER_ROUND, edges); i < stop; i++) {
            const Place target = target_of(i);
            add_item(&visits, target.pe, &target.cell, sizeof target.cell);
        }
        send_round(&visits);
        for (int pe = 0; pe < npes; pe++) {
            const uint32_t* arrived = items_from(&visits, pe);
            for (size_t k = 0, count = count_from(&visits, pe, sizeof *arrived); k < count; k++)
                visit_locally(arrived[k]);
        }
    }
}

static void plain(long n) { search(n, expand_plainly); }
static void forall(long n) { search(n, expand_in_forall); }
static void calls(long n) { visit = for_calls, search(n, expand_by_calls); }
static void items(long n) { visit = for_items, search(n, expand_by_calls); }
static void by_hand(long n) { search(n, expand_by_hand); }

// Each PE searches the whole graph alone.
static void verify(long n) {
    (void)n;
    int* expected = private_array(npes * vertices, sizeof *expected);
    Place* order = private_array(npes * vertices, sizeof *order);
    expected[0] = 1;
    for (size_t done = 0, found = 1; done < found; done++) {
        for (size_t edge = 0; edge < DEGREE; edge++) {
            const Place target = neighbour(order[done], edge);
            int* target_level = &expected[target.pe * vertices + target.cell];
            if (*target_level != 0) continue;
            *target_level = expected[order[done].pe * vertices + order[done].cell] + 1;
            order[found++] = target;
        }
    }
    check(memcmp(levels, &expected[me * vertices], vertices * sizeof *levels) == 0, "search");
    free(expected);
    free(order);
}

int main(int argc, char** argv) {
    (void)argc;
    start_benchmark(argv);
    levels = symmetric_array(MOST_VERTICES, sizeof *levels);
    queue = symmetric_array(MOST_VERTICES, sizeof *queue);
    for_calls = shmemx_register(on_visit, NULL);
    for_items = shmemx_register_items(sizeof(uint32_t), on_visits, NULL);
    visits = make_exchange(ITEMS_PER_ROUND * sizeof(uint32_t));
    measure_ways("search", NULL, (Ways){plain, forall, calls, items, by_hand}, verify);
    shmem_finalize();
    return 0;
}
