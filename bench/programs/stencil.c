// Heat diffusion on a periodic grid, cut into strips of 64 by 512 cells. In each step a PE puts its edge rows into its
// two neighbours' halos and waits only for those two. The figure is nanoseconds per step.
#include <math.h>

#include "measure.h"

enum { ROWS = 64, COLUMNS = 512 };
enum { FROM_ABOVE, FROM_BELOW };

typedef double Row[COLUMNS];

static Row* grids[2];  // rows 0 and ROWS + 1 are halos
static long* arrived;  // the last step whose halo has come, by side
static Row wave_across;

static double angle_down(void) { return 2 * M_PI / (ROWS * npes); }
static double angle_across(void) { return 2 * M_PI / COLUMNS; }
static double wave_down(int row) { return sin(angle_down() * (me * ROWS + row) + 1); }

static void prepare(void) {
    arrived[FROM_ABOVE] = arrived[FROM_BELOW] = 0;
    for (int row = 1; row <= ROWS; row++) {
        double height = wave_down(row);
        for (int column = 0; column < COLUMNS; column++) grids[0][row][column] = height * wave_across[column];
    }
}

// A neighbour is at most one step ahead, and then writes to the other grid.
static void exchange_halos(Row* grid, long step) {
    int above = (me + npes - 1) % npes, below = (me + 1) % npes;
    shmem_double_put(grid[ROWS + 1], grid[1], COLUMNS, above);
    shmem_double_put(grid[0], grid[ROWS], COLUMNS, below);
    shmem_fence();
    shmem_long_atomic_set(&arrived[FROM_BELOW], step, above);
    shmem_long_atomic_set(&arrived[FROM_ABOVE], step, below);
    shmem_long_wait_until(&arrived[FROM_ABOVE], SHMEM_CMP_GE, step);
    shmem_long_wait_until(&arrived[FROM_BELOW], SHMEM_CMP_GE, step);
}

static void relax_row(double* restrict out, const double* up, const double* in, const double* down) {
    enum { LAST = COLUMNS - 1 };
    out[0] = 0.2 * (in[0] + up[0] + down[0] + in[LAST] + in[1]);
    for (int i = 1; i < LAST; i++) out[i] = 0.2 * (in[i] + up[i] + down[i] + in[i - 1] + in[i + 1]);
    out[LAST] = 0.2 * (in[LAST] + up[LAST] + down[LAST] + in[LAST - 1] + in[0]);
}

static void diffuse(long steps) {
    for (long step = 0; step < steps; step++) {
        Row *from = grids[step & 1], *to = grids[~step & 1];
        exchange_halos(from, step + 1);
        for (int row = 1; row <= ROWS; row++) relax_row(to[row], from[row - 1], from[row], from[row + 1]);
    }
}

// The wave keeps its shape, and each step shrinks it by a known factor.
static void verify(long steps) {
    double scale = pow(0.2 * (1 + 2 * cos(angle_down()) + 2 * cos(angle_across())), (double)steps);
    for (int row = 1; row <= ROWS; row++) {
        double height = scale * wave_down(row);
        for (int column = 0; column < COLUMNS; column++)
            check(fabs(grids[steps & 1][row][column] - height * wave_across[column]) < 1e-9 * scale + 1e-12, "stencil");
    }
}

int main(int argc, char** argv) {
    (void)argc;
    start_benchmark(argv);
    for (int i = 0; i < 2; i++) grids[i] = symmetric_array(ROWS + 2, sizeof(Row));
    arrived = symmetric_array(2, sizeof *arrived);
    for (int column = 0; column < COLUMNS; column++) wave_across[column] = cos(angle_across() * column);
    report("stencil", measure((Benchmark){prepare, diffuse, verify}));
    shmem_finalize();
    return 0;
}
