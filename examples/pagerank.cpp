// PageRank of a random graph, with shmemx.hpp. Vertex v lives on PE v % npes. The argument is the number of vertices.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <shmemx.hpp>
#include <vector>

struct Edge {
    uint32_t from, to;  // each counted on its own PE
    int pe;             // of `to`
};
struct Share {
    size_t vertex;
    double amount;
};
struct Best {
    double rank;
    size_t vertex;
};

int main(int argc, char** argv) {
    constexpr double damping = 0.85;
    constexpr int steps = 20;
    const shmemx::session job;
    const uint32_t me = shmem_my_pe(), npes = shmem_n_pes(), n = argc > 1 ? std::atoi(argv[1]) : 10000;

    // Each PE makes some of the edges, and sends them to the owners of their sources. Low vertices get more of them.
    std::vector<std::vector<Edge>> parts(npes);
    for (uint64_t i = me; i < 8 * uint64_t{n}; i += npes) {
        uint64_t bits = (i + 1) * 0x9e3779b97f4a7c15;
        bits = (bits ^ bits >> 31) * 0xbf58476d1ce4e5b9;
        const uint32_t from = (bits >> 32) % n, to = (bits >> 8) % (1 + (bits >> 20) % n);
        parts[from % npes].push_back({from / npes, to / npes, static_cast<int>(to % npes)});
    }
    const double start = shmemx_wtime();
    const std::vector<Edge> edges = shmemx::exchange(SHMEM_TEAM_WORLD, parts);

    shmemx::array<double> rank((n + npes - 1 - me) / npes);
    std::fill(rank.begin(), rank.end(), 1.0 / n);
    std::vector<double> degree(rank.size()), outgoing(rank.size()), incoming(rank.size());
    for (const Edge& edge : edges) degree[edge.from]++;

    const shmemx::handler<Share> add([&](const Share& share, int /*from*/) { incoming[share.vertex] += share.amount; });
    for (int step = 0; step < steps; step++) {
        // The rank of a vertex without edges goes to all.
        double stranded = 0;
        for (size_t v = 0; v < rank.size(); v++) {
            if (degree[v] == 0) stranded += rank[v];
            if (degree[v] != 0) outgoing[v] = rank[v] / degree[v];
        }
        stranded = shmemx::reduce(SHMEM_TEAM_WORLD, stranded, std::plus<>());

        for (const Edge& edge : edges) add({edge.to, outgoing[edge.from]}, edge.pe);
        shmemx_drain();
        for (size_t v = 0; v < rank.size(); v++) {
            rank[v] = (1 - damping) / n + damping * (incoming[v] + stranded / n);
            incoming[v] = 0;
        }
    }

    Best own{0, 0};
    double sum = 0;
    for (size_t v = 0; v < rank.size(); v++) {
        sum += rank[v];
        if (rank[v] > own.rank) own = {rank[v], v * npes + me};
    }
    const Best best = shmemx::reduce(SHMEM_TEAM_WORLD, own, [](Best a, Best b) { return b.rank > a.rank ? b : a; });
    sum = shmemx::reduce(SHMEM_TEAM_WORLD, sum, std::plus<>());
    const bool is_right =
        std::abs(sum - 1) < 1e-9 && shmem_g(rank.data() + best.vertex / npes, best.vertex % npes) == best.rank;
    if (me == 0) {
        printf("%d steps in %.6f s\n", steps, shmemx_wtime() - start);
        printf("vertex %zu leads with %.6e on %u PEs: %s\n", best.vertex, best.rank, npes,
               is_right ? "correct" : "WRONG");
    }
    return is_right ? 0 : 1;
}
