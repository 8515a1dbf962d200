/* Small jobs that end, or fail to, in the way that the argument names. */
#include <signal.h>
#include <string.h>

#include "check.h"

static long token;

static void pass_token(int me, int pes) {
    shmem_long_p(&token, me + 1, (me + 1) % pes);
    shmem_barrier_all();
    CHECK(token == (me + pes - 1) % pes + 1);
}

int main(int argc, char** argv) {
    const char* mode = argc > 1 ? argv[1] : "plain";
    shmem_init();
    check_pe_count();
    const int me = shmem_my_pe();
    const int pes = shmem_n_pes();
    const int last = me == pes - 1;
    pass_token(me, pes);

    if (strcmp(mode, "vanish") == 0 && last) _exit(0);
    if (strcmp(mode, "exit3") == 0 && last) exit(3);
    if (strcmp(mode, "global_exit0") == 0 && last) shmem_global_exit(0);
    if (strcmp(mode, "global_exit7") == 0 && last) shmem_global_exit(7);
    if (strcmp(mode, "killed") == 0 && last) raise(SIGKILL);
    if (strcmp(mode, "bad_pe") == 0) shmem_long_p(&token, 0, pes);
    if (strcmp(mode, "straggle") == 0) {
        printf("%d %d\n", me, (int)getpid());
        fflush(stdout);
        if (last) pause();
    }
    shmem_barrier_all();
    shmem_finalize();

    if (strcmp(mode, "return1") == 0) {
        if (last) return 1;
        sleep(1);
    }
    if (strcmp(mode, "again") == 0 && !last) shmem_init();
    printf("done %d\n", me);
    return 0;
}
