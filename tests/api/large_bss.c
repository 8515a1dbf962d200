// Gigabytes of untouched globals are symmetric, and take no memory. It must be built with the medium or large code
// model.
#include <sys/resource.h>

#include "support.h"

static char large[5 * GIB];
static char small;

int main(void) {
    large[3 * GIB] = 7;
    shmem_init();
    find_neighbours();
    CHECK(shmem_char_g(&large[3 * GIB], right) == 7 && shmem_char_g(&large[GIB], right) == 0);
    char* places[] = {&small, large, &large[4 * GIB + 1], &large[sizeof large - 1]};
    for (size_t i = 0; i < LENGTH(places); i++) shmem_char_p(places[i], (char)(me + i + 1), right);
    shmem_finalize();
    for (size_t i = 0; i < LENGTH(places); i++) CHECK(*places[i] == (char)(left + i + 1));

    struct rusage usage;
    CHECK(getrusage(RUSAGE_SELF, &usage) == 0 && usage.ru_maxrss * KIB < GIB);
    return 0;
}
