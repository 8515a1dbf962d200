/* With linked_data.c, a program in two parts, to be linked in every order. */
#include <sys/wait.h>

#include "cases.h"

extern long other_data, other_bss[1024], other_common;
static long own_data = 1, own_bss;

static void report(void) {
    if (own_bss == npes) say_done(0);
}

int main(void) {
    long* globals[] = {&own_data, &other_data, &other_bss[1023], &other_common};
    int status = -1;
    atexit(report);
    legacy_init();
    CHECK(own_data == 1 && other_data == 2);
    shmem_barrier_all();
    for (int i = 0; i < 4; i++) shmem_long_p(globals[i], 100 + i, next_pe());
    shmem_barrier_all();
    if (fork() == 0) {
        for (int i = 0; i < 4; i++) *globals[i] = -1;
        _exit(0);
    }
    CHECK(wait(&status) > 0 && status == 0);
    for (int i = 0; i < 4; i++) CHECK(*globals[i] == 100 + i && shmem_long_g(globals[i], next_pe()) == 100 + i);
    shmem_long_atomic_inc(&own_bss, 0);
    return 0;
}
