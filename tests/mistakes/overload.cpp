// The place of a mistake is the user's line, not that of the overload in shmem.h.
#include "check.h"

int main() {
    static long word;
    shmem_init();
    check_pe_count();
    if (shmem_my_pe() == 1) shmem_p(&word, 1L, 77);  // the mistake
    shmem_finalize();
}
