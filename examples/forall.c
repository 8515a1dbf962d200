/* Every node of a tree that is spread over the PEs follows its parents to the root, and counts the steps. */
#include <shmemx.h>
#include <stdio.h>

enum { NODES_PER_PE = 10000 };

/* Node n is element n / npes on PE n % npes. Its parent is node n / 2, and node 0 is the root. */
static long parent[NODES_PER_PE];
static long wrong, wrong_anywhere;
static int me, npes;

/* Each get blocks, as in a plain loop. Meanwhile other nodes ask too, and their requests share a message. */
static inline void climb(size_t i, void* depths) {
    int steps = 0;
    for (long node = (long)i * npes + me; node != 0; steps++)
        node = shmem_long_g(&parent[node / npes], (int)(node % npes));
    ((int*)depths)[i] = steps;
}

int main(void) {
    static int depths[NODES_PER_PE];
    shmem_init();
    me = shmem_my_pe(), npes = shmem_n_pes();
    for (long i = 0; i < NODES_PER_PE; i++) parent[i] = (i * npes + me) / 2;
    shmem_barrier_all();

    shmemx_forall(NODES_PER_PE, climb, depths);

    for (long i = 0; i < NODES_PER_PE; i++) {
        const long node = i * npes + me;
        wrong += node == 0 ? depths[i] != 0 : 2 * node >> depths[i] != 1;
    }
    shmem_long_sum_reduce(SHMEM_TEAM_WORLD, &wrong_anywhere, &wrong, 1);
    if (me == 0) printf("%d nodes found their roots: %s\n", NODES_PER_PE * npes, wrong_anywhere ? "WRONG" : "correct");
    shmem_finalize();
    return wrong_anywhere != 0;
}
