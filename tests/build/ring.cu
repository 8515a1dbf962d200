// ring.c for nvcc. The kernel is never launched, so the test needs no GPU.
#include <shmemx.h>

#include <cstdio>

__global__ void twice(double* x) { x[threadIdx.x] *= 2; }

static int heard = -1;

int main(int argc, char**) {
    shmem_init();
    if (argc > 1) twice<<<1, 1>>>(nullptr);
    shmem_p(&heard, shmem_my_pe(), (shmem_my_pe() + 1) % shmem_n_pes());
    shmem_barrier_all();
    std::printf("PE %d heard PE %d\n", shmem_my_pe(), heard);
}
