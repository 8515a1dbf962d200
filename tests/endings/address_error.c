/* address_error INDEX: communicates, then reads a symmetric global array at INDEX. Built with -fsanitize=address. */
#include "cases.h"

static long table[4];

int main(int argc, char** argv) {
    if (argc != 2) return 2;
    init();
    for (int i = 0; i < 4; i++) shmem_long_p(&table[i], 7, next_pe());
    shmem_barrier_all();
    CHECK(table[strtol(argv[1], NULL, 10)] == 7);
    say_done(0);
    shmem_finalize();
    return 0;
}
