// The manual's example. With an argument it goes on in one of several ways.
#include <shmem.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

double halo[64], edge[64];

int main(int argc, char** argv) {
    const char* way = argc > 1 ? argv[1] : "";
    shmem_init();
    const int next = (shmem_my_pe() + 1) % shmem_n_pes();
    double sum = 0;
    for (int step = 0; step < 20; step++) {
        shmem_double_put(halo, edge, 64, next);
        strcmp(way, "right") == 0 ? shmem_barrier_all() : shmem_sync_all();
        sum += halo[63];
        shmem_barrier_all();
    }
    if (shmem_my_pe() == 0) printf("the sum is %g\n", sum);
    fflush(stdout);
    if (strcmp(way, "fork") == 0) {
        int status = -1;
        if (fork() == 0) exit((int)halo[0]);
        if (wait(&status) < 0 || status != 0) puts("the child failed");
    }
    if (strcmp(way, "bad_pe") == 0) shmem_double_put(halo, edge, 64, 99);
    if (strcmp(way, "bad_count") == 0) shmem_double_put(halo, edge, (size_t)-1, next);
    if (strcmp(way, "bad_stride") == 0) shmem_double_iput(halo, edge, -1, 1, 4, next);
    if (strcmp(way, "global_exit") == 0) shmem_global_exit(0);
    if (strcmp(way, "no_finalize") != 0) shmem_finalize();
    return 0;
}
