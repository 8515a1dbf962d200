/* Compiles as C and as C++. It never finalizes, and its exit handler, older than init, still communicates: that
 * works only if the start-up object was linked. */
#include <string.h>

#include "check.h"
#include "neighbour.h"

static int from_left = -1;

static void pass_around(void) {
    tell_neighbour(&from_left);
    CHECK((from_left + 1) % shmem_n_pes() == shmem_my_pe());
    printf("PE %d heard PE %d\n", shmem_my_pe(), from_left);
}

int main(void) {
    atexit(pass_around);
    shmem_init();
    check_pe_count();
    CHECK(strstr(SHMEM_VENDOR_STRING, "Quietus"));
    return 0;
}
