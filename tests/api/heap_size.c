// heap_size FITS TOO_MUCH: a block of FITS bytes can be had again and again, and none of TOO_MUCH.
#include "support.h"

int main(int argc, char** argv) {
    CHECK(argc == 3);
    const size_t fits = strtoull(argv[1], NULL, 10);
    const size_t too_much = strtoull(argv[2], NULL, 10);
    shmem_init();
    find_neighbours();
    CHECK(!shmem_malloc(too_much));

    for (int round = 0; round < 2 && fits > 0; round++) {
        char* whole = shmem_malloc(fits);
        CHECK(whole);
        shmem_char_p(&whole[fits - 1], (char)(me + round + 1), right);
        shmem_barrier_all();
        CHECK(whole[fits - 1] == left + round + 1);
        shmem_free(whole);

        // Fill the heap with pieces; freed in any order, they must merge again.
        void* pieces[16];
        size_t count = 0;
        while ((pieces[count] = shmem_malloc(too_much / 16))) CHECK(++count < 16);
        CHECK(count > 0 && same_on_every_pe(count));
        for (size_t i = 0; i < count; i += 2) shmem_free(pieces[i]);
        for (size_t i = 1; i < count; i += 2) shmem_free(pieces[i]);
    }
    shmem_finalize();
    return 0;
}
