// Solves Poisson's equation on a grid by the pipelined conjugate gradient method of Ghysels and Vanroose. An iteration
// needs one reduction, and its matrix-vector product does not depend on that, so the two can overlap.
//
// It solves twice, with a blocking and a non-blocking reduction, and says how much of the reductions' time the second
// hid. The optional arguments are the grid's width, the rows on each PE, and a limit on the iterations.
#include <shmemx.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ABOVE, BELOW };
enum { X, R, W, Q, Z, S, P, VECTORS };  // the solution, the residual, w = Ar, q = Aw, z = As, s = Ap, the direction

static int me, npes;
static size_t width = 48, rows = 16, cells;
static long most_iterations = 1000;

static double* vectors[VECTORS];
static double* halos;           // the neighbours' edge rows, for two products in turn
static uint64_t signals[2][2];  // for each halo, the product whose row is in it
static double own_dots[2], dots[2];

typedef struct {
    long iterations;
    double seconds, reducing, residual;
} Outcome;

static double* halo(uint64_t product, int side) { return halos + (product % 2 * 2 + side) * width; }

static void multiply_row(double* out, const double* above, const double* row, const double* below) {
    for (size_t i = 0; i < width; i++)
        out[i] = 4 * row[i] - above[i] - below[i] - (i > 0 ? row[i - 1] : 0) - (i + 1 < width ? row[i + 1] : 0);
}

// The five-point Laplacian. The edge rows travel while the inner ones are computed.
static void multiply(double* out, const double* in) {
    static uint64_t products;
    const uint64_t n = ++products;
    uint64_t* arrived = signals[n % 2];  // one word would not do: the next row's signal may overtake this row
    const double* last = in + cells - width;
    if (me > 0) shmem_put_signal(halo(n, BELOW), in, width, &arrived[BELOW], n, SHMEM_SIGNAL_SET, me - 1);
    if (me < npes - 1) shmem_put_signal(halo(n, ABOVE), last, width, &arrived[ABOVE], n, SHMEM_SIGNAL_SET, me + 1);
    for (size_t at = width; at < cells - width; at += width)
        multiply_row(out + at, in + at - width, in + at, in + at + width);
    if (me > 0) shmem_signal_wait_until(&arrived[ABOVE], SHMEM_CMP_GE, n);
    if (me < npes - 1) shmem_signal_wait_until(&arrived[BELOW], SHMEM_CMP_GE, n);
    multiply_row(out, halo(n, ABOVE), in, in + width);
    multiply_row(out + cells - width, last - width, last, halo(n, BELOW));
}

static double dot(const double* a, const double* b) {
    double sum = 0;
    for (size_t i = 0; i < cells; i++) sum += a[i] * b[i];
    return sum;
}

// Sums r.r and w.r over all PEs, and computes q = Aw. Returns the time spent in the reduction's calls.
static double reduce_and_multiply(int overlap) {
    own_dots[0] = dot(vectors[R], vectors[R]);
    own_dots[1] = dot(vectors[W], vectors[R]);
    shmemx_req_h request = SHMEMX_REQ_INVALID;
    const double start = shmemx_wtime();
    if (overlap) {
        shmemx_double_sum_reduce_nb(SHMEM_TEAM_WORLD, dots, own_dots, 2, &request);
    } else {
        shmem_double_sum_reduce(SHMEM_TEAM_WORLD, dots, own_dots, 2);
    }
    const double started = shmemx_wtime();
    multiply(vectors[Q], vectors[W]);
    const double multiplied = shmemx_wtime();
    if (overlap) shmemx_req_wait(&request);
    return started - start + shmemx_wtime() - multiplied;
}

static void update(double alpha, double beta) {
    double *x = vectors[X], *r = vectors[R], *w = vectors[W], *z = vectors[Z], *s = vectors[S], *p = vectors[P];
    const double* q = vectors[Q];
    for (size_t i = 0; i < cells; i++) {
        z[i] = q[i] + beta * z[i];
        s[i] = w[i] + beta * s[i];
        p[i] = r[i] + beta * p[i];
        x[i] += alpha * p[i];
        r[i] -= alpha * s[i];
        w[i] -= alpha * z[i];
    }
}

// The square of |1 - Ax| / |1|, computed afresh.
static double true_residual(void) {
    multiply(vectors[Q], vectors[X]);
    for (size_t i = 0; i < cells; i++) vectors[Q][i] -= 1;
    own_dots[0] = dot(vectors[Q], vectors[Q]);
    shmem_double_sum_reduce(SHMEM_TEAM_WORLD, dots, own_dots, 1);
    return dots[0] / (double)cells / npes;
}

// Solves Ax = 1, from x = 0.
static Outcome solve(int overlap) {
    for (int v = 0; v < VECTORS; v++) memset(vectors[v], 0, cells * sizeof(double));
    for (size_t i = 0; i < cells; i++) vectors[R][i] = 1;
    multiply(vectors[W], vectors[R]);
    shmem_barrier_all();

    Outcome outcome = {0, -shmemx_wtime(), 0, 0};
    for (double alpha = 1, gamma = 1; outcome.iterations < most_iterations; outcome.iterations++) {
        outcome.reducing += reduce_and_multiply(overlap);
        if (dots[0] < 1e-14 * (double)cells * npes) break;
        const double beta = outcome.iterations > 0 ? dots[0] / gamma : 0;
        gamma = dots[0];
        alpha = gamma / (dots[1] - beta * gamma / alpha);
        update(alpha, beta);
    }
    outcome.seconds += shmemx_wtime();
    outcome.residual = true_residual();
    return outcome;
}

int main(int argc, char** argv) {
    shmem_init();
    me = shmem_my_pe();
    npes = shmem_n_pes();
    if (argc > 1) width = strtoul(argv[1], NULL, 10);
    if (argc > 2) rows = strtoul(argv[2], NULL, 10);
    if (argc > 3) most_iterations = strtol(argv[3], NULL, 10);
    cells = width * rows;
    double* memory = width > 0 && rows > 1 && cells / rows == width ? calloc(cells, VECTORS * sizeof *memory) : NULL;
    halos = memory ? shmem_calloc(4 * width, sizeof *halos) : NULL;
    if (!halos) {
        fprintf(stderr, "The grid needs a width of 1 or more and 2 or more rows on each PE, and must fit in memory\n");
        shmem_global_exit(1);
    }
    for (int v = 0; v < VECTORS; v++) vectors[v] = memory + v * cells;

    const Outcome blocking = solve(0), overlapped = solve(1);
    const int converged = overlapped.residual < 1e-12 || overlapped.iterations == most_iterations;
    const int correct = converged && overlapped.residual == blocking.residual;
    if (me == 0) {
        printf("blocking:     %.4f s, of which %.4f s in reductions\n", blocking.seconds, blocking.reducing);
        printf("non-blocking: %.4f s, of which %.4f s in reductions\n", overlapped.seconds, overlapped.reducing);
        printf("%.0f%% of the reductions' time was hidden\n", 100 * (1 - overlapped.reducing / blocking.reducing));
        printf("%ld iterations on %d PEs: %s\n", overlapped.iterations, npes, correct ? "correct" : "WRONG");
    }
    free(memory);
    shmem_finalize();
    return !correct;
}
