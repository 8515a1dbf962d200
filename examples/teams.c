// Lays the PEs out in a grid, with a team for each row and each column. Every row adds up its PEs' values; the first
// column adds up the rows' sums and hands the total back along the rows.
#include <shmem.h>
#include <stdio.h>

static int value, row_sum, column_sum, total;

int main(void) {
    shmem_init();
    const int me = shmem_my_pe();
    const int npes = shmem_n_pes();

    int width = 1;
    while (width * width < npes) width++;  // the last row may be short

    shmem_team_t row;
    shmem_team_t column;
    if (shmem_team_split_2d(SHMEM_TEAM_WORLD, width, NULL, 0, &row, NULL, 0, &column) != 0) return 1;

    // Each team numbers its members from 0, so a PE's numbers in the two are its coordinates.
    const int x = shmem_team_my_pe(row);
    const int y = shmem_team_my_pe(column);

    // Only a team's members take part in its collectives. The rows work side by side.
    value = me + 1;
    shmem_int_sum_reduce(row, &row_sum, &value, 1);
    if (x == 0) {
        printf("Row %d has %d PEs and the sum %d\n", y, shmem_team_n_pes(row), row_sum);
        shmem_int_sum_reduce(column, &column_sum, &row_sum, 1);
    }
    shmem_int_broadcast(row, &total, &column_sum, 1, 0);  // the root, 0, is a number in the team

    const int right = me == y * width + x && total == npes * (npes + 1) / 2;
    if (me == 0) printf("The total is %d on %d PEs: %s\n", total, npes, right ? "correct" : "WRONG");

    shmem_team_destroy(row);
    shmem_team_destroy(column);
    shmem_finalize();
    return right ? 0 : 1;
}
