// examples/pagerank.cpp in C: the same graph, steps and output. bench/pagerank.py compares their times.
#include <math.h>
#include <shmemx.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    uint32_t from, to;
    int pe;
} Edge;
typedef struct {
    size_t vertex;
    double amount;
} Share;
typedef struct {
    double rank;
    size_t vertex;
} Best;

static void* allocated(void* block) {
    if (block == NULL) shmem_global_exit(2);
    return block;
}

static Edge edge_number(uint64_t i, uint32_t n) {
    uint64_t bits = (i + 1) * 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 31) * 0xbf58476d1ce4e5b9;
    return (Edge){(bits >> 32) % n, (bits >> 8) % (1 + (bits >> 20) % n), 0};
}

// This PE's edges, sorted by the owners of their sources, whose shares of them go into `bytes`.
static Edge* make_edges(uint32_t n, uint32_t me, uint32_t npes, size_t* bytes) {
    size_t* next = allocated(calloc(npes, sizeof *next));
    for (uint64_t i = me; i < 8 * (uint64_t)n; i += npes) bytes[edge_number(i, n).from % npes] += sizeof(Edge);
    for (uint32_t pe = 1; pe < npes; pe++) next[pe] = next[pe - 1] + bytes[pe - 1] / sizeof(Edge);
    Edge* edges = allocated(malloc((8 * (size_t)n / npes + 1) * sizeof *edges));
    for (uint64_t i = me; i < 8 * (uint64_t)n; i += npes) {
        const Edge edge = edge_number(i, n);
        edges[next[edge.from % npes]++] = (Edge){edge.from / npes, edge.to / npes, (int)(edge.to % npes)};
    }
    free(next);
    return edges;
}

// The first exchange only tells how much room the second needs.
static Edge* exchange(const Edge* parts, const size_t* bytes, uint32_t npes, size_t* count) {
    static size_t own, largest;
    size_t* received = allocated(calloc(npes, sizeof *received));
    shmemx_exchangemem(SHMEM_TEAM_WORLD, NULL, 0, received, parts, bytes);
    for (uint32_t pe = 0; pe < npes; pe++) own += received[pe];
    shmem_size_max_reduce(SHMEM_TEAM_WORLD, &largest, &own, 1);
    Edge* edges = allocated(shmem_malloc(largest));
    shmemx_exchangemem(SHMEM_TEAM_WORLD, edges, largest, received, parts, bytes);
    free(received);
    *count = own / sizeof *edges;
    return edges;
}

static void add_shares(const void* items, size_t count, int from, void* incoming) {
    (void)from;
    const Share* shares = items;
    for (size_t i = 0; i < count; i++) ((double*)incoming)[shares[i].vertex] += shares[i].amount;
}

static int keep_best(void* left, const void* right, size_t count, void* unused) {
    (void)count, (void)unused;
    if (((const Best*)right)->rank > ((Best*)left)->rank) *(Best*)left = *(const Best*)right;
    return 0;
}

static double sum_of_all(double value) {
    static double own, all;
    own = value;
    shmem_double_sum_reduce(SHMEM_TEAM_WORLD, &all, &own, 1);
    return all;
}

int main(int argc, char** argv) {
    const double damping = 0.85;
    const int steps = 20;
    shmem_init();
    const uint32_t me = shmem_my_pe(), npes = shmem_n_pes(), n = argc > 1 ? atoi(argv[1]) : 10000;

    size_t* bytes = allocated(calloc(npes, sizeof *bytes));
    const Edge* parts = make_edges(n, me, npes, bytes);
    const double start = shmemx_wtime();
    size_t edge_count = 0;
    const Edge* edges = exchange(parts, bytes, npes, &edge_count);

    const size_t size = (n + npes - 1 - me) / npes;
    double* rank = allocated(shmem_malloc((n / npes + 1) * sizeof *rank));
    for (size_t v = 0; v < size; v++) rank[v] = 1.0 / n;
    double* degree = allocated(calloc(size + 1, sizeof *degree));
    double* outgoing = allocated(calloc(size + 1, sizeof *outgoing));
    double* incoming = allocated(calloc(size + 1, sizeof *incoming));
    for (size_t e = 0; e < edge_count; e++) degree[edges[e].from]++;

    const shmemx_handler_t add = shmemx_register_items(sizeof(Share), add_shares, incoming);
    for (int step = 0; step < steps; step++) {
        double stranded = 0;
        for (size_t v = 0; v < size; v++) {
            if (degree[v] == 0) stranded += rank[v];
            if (degree[v] != 0) outgoing[v] = rank[v] / degree[v];
        }
        stranded = sum_of_all(stranded);

        for (const Edge *edge = edges, *end = edges + edge_count; edge != end; edge++) {
            const Share share = {edge->to, outgoing[edge->from]};
            shmemx_call(add, &share, sizeof share, edge->pe);
        }
        shmemx_drain();
        for (size_t v = 0; v < size; v++) {
            rank[v] = (1 - damping) / n + damping * (incoming[v] + stranded / n);
            incoming[v] = 0;
        }
    }

    Best best = {0, 0};
    double sum = 0;
    for (size_t v = 0; v < size; v++) {
        sum += rank[v];
        if (rank[v] > best.rank) best = (Best){rank[v], v * npes + me};
    }
    shmemx_reducemem(SHMEM_TEAM_WORLD, &best, &best, 1, sizeof best, keep_best, NULL);
    const int is_right =
        fabs(sum_of_all(sum) - 1) < 1e-9 && shmem_double_g(rank + best.vertex / npes, best.vertex % npes) == best.rank;
    if (me == 0) {
        printf("%d steps in %.6f s\n", steps, shmemx_wtime() - start);
        printf("vertex %zu leads with %.6e on %u PEs: %s\n", best.vertex, best.rank, npes,
               is_right ? "correct" : "WRONG");
    }
    shmem_finalize();
    return is_right ? 0 : 1;
}
