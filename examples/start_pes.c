// A program in the old style: start_pes, shmalloc, an active set, and no finalize.
// The PEs share out the integral of 4 / (1 + x^2) from 0 to 1, which is pi.
#include <mpp/shmem.h>
#include <stdio.h>

enum { STEPS = 1000000 };

static long sync_array[_SHMEM_REDUCE_SYNC_SIZE];
static double work_array[_SHMEM_REDUCE_MIN_WRKDATA_SIZE];

int main(void) {
    start_pes(0);
    const int me = _my_pe();
    const int npes = _num_pes();

    for (int i = 0; i < _SHMEM_REDUCE_SYNC_SIZE; i++) sync_array[i] = _SHMEM_SYNC_VALUE;
    double* pi = shmalloc(sizeof *pi);  // ends with a barrier, so every sync_array is ready too
    if (pi == NULL) return 1;

    *pi = 0;
    for (int i = me; i < STEPS; i += npes) {
        const double x = (i + 0.5) / STEPS;
        *pi += 4 / (1 + x * x) / STEPS;
    }
    // The active set starts at PE 0, has a stride of 2^0 and holds npes PEs.
    shmem_double_sum_to_all(pi, pi, 1, 0, 0, npes, work_array, sync_array);

    const double error = *pi - 3.14159265358979324;
    const int right = -1e-9 < error && error < 1e-9;
    if (me == 0) printf("pi is %.9f on %d PEs: %s\n", *pi, npes, right ? "correct" : "WRONG");

    // The library finalizes as the process exits: it waits for the other PEs and frees what is left.
    return right ? 0 : 1;
}
