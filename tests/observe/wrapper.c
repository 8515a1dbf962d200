/* One line calls the library, on behalf of two others. */
#include "check.h"

static long word;
long total;

__attribute__((noinline)) static void fetch(int times) {
    for (int i = 0; i < times; i++) total += shmem_long_g(&word, 0); /* marked */
}

int main(void) {
    shmem_init();
    check_pe_count();
    for (int round = 0; round < 100; round++) {
        fetch(3); /* marked */
        fetch(1); /* marked */
    }
    shmem_finalize();
    return 0;
}
