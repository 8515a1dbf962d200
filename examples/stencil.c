// Heat spreads round a ring, of which each PE holds an arc. In each step a PE sends its two edge cells to its
// neighbours with a signal, and waits for theirs. Only neighbours wait for each other: the loop has no barrier.
#include <shmem.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { CELLS = 64, STEPS = 200, LEFT = 0, RIGHT = 1 };

// A neighbour can be one step ahead, but not two, so odd and even steps have an inbox each.
static double inbox[2][2];
static uint64_t arrived[2][2];  // the step whose value is in the inbox

static int wrong, anyone_wrong;

static double heat_at_start(int cell) { return cell % 50 == 0 ? 1000 : 0; }

// One step for `count` cells, given the cell beyond each end.
static void spread(double* cells, int count, double left, double right) {
    for (int i = 0; i < count; i++) {
        const double middle = cells[i];
        cells[i] = (left + 2 * middle + (i + 1 < count ? cells[i + 1] : right)) / 4;
        left = middle;
    }
}

// Works out the whole ring alone, and compares this PE's arc with it.
static int differs_from_serial(const double* arc, int me, int npes) {
    const int count = CELLS * npes;
    double* ring = calloc((size_t)count, sizeof *ring);
    if (ring == NULL) return 1;
    for (int i = 0; i < count; i++) ring[i] = heat_at_start(i);
    for (int step = 1; step <= STEPS; step++) spread(ring, count, ring[count - 1], ring[0]);

    int differs = 0;
    for (int i = 0; i < CELLS; i++) {
        const double error = arc[i] - ring[me * CELLS + i];
        differs |= !(-1e-9 < error && error < 1e-9);
    }
    free(ring);
    return differs;
}

int main(void) {
    shmem_init();
    const int me = shmem_my_pe();
    const int npes = shmem_n_pes();
    const int left_pe = (me + npes - 1) % npes;
    const int right_pe = (me + 1) % npes;

    double arc[CELLS];  // the source of a put need not be symmetric
    for (int i = 0; i < CELLS; i++) arc[i] = heat_at_start(me * CELLS + i);

    for (uint64_t step = 1; step <= STEPS; step++) {
        double* edge = inbox[step % 2];
        uint64_t* flag = arrived[step % 2];
        shmem_double_put_signal(&edge[RIGHT], &arc[0], 1, &flag[RIGHT], step, SHMEM_SIGNAL_SET, left_pe);
        shmem_double_put_signal(&edge[LEFT], &arc[CELLS - 1], 1, &flag[LEFT], step, SHMEM_SIGNAL_SET, right_pe);

        // Whoever sees the signal also sees the data that came with it.
        shmem_signal_wait_until(&flag[LEFT], SHMEM_CMP_EQ, step);
        shmem_signal_wait_until(&flag[RIGHT], SHMEM_CMP_EQ, step);
        spread(arc, CELLS, edge[LEFT], edge[RIGHT]);
    }

    wrong = differs_from_serial(arc, me, npes);
    shmem_int_max_reduce(SHMEM_TEAM_WORLD, &anyone_wrong, &wrong, 1);
    if (me == 0) printf("%d steps on %d PEs: %s\n", STEPS, npes, anyone_wrong ? "WRONG" : "correct");
    shmem_finalize();
    return anyone_wrong;
}
