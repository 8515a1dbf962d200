/* late_put: prints "ready PE PID" and waits for SIGUSR2. Then PE 0 puts its process ID to PE 1, over a connection that
 * is new. PE 1 prints the value that it had when it was signalled, and waits for the put. */
#include <shmem.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "check.h"

static volatile sig_atomic_t is_asked;
static long value;

static void note(int number) { is_asked = number; }

int main(void) {
    signal(SIGUSR2, note);
    shmem_init();
    check_pe_count();
    int me = shmem_my_pe();
    printf("ready %d %d\n", me, (int)getpid());
    fflush(stdout);
    while (!is_asked) usleep(1000);
    if (me == 0) {
        shmem_ctx_t context;
        CHECK(shmem_ctx_create(SHMEM_CTX_PRIVATE, &context) == 0);
        shmem_ctx_long_p(context, &value, getpid(), 1);
        shmem_ctx_quiet(context);
    } else {
        printf("before %ld\n", shmem_long_atomic_fetch(&value, 1));
        fflush(stdout);
        shmem_long_wait_until(&value, SHMEM_CMP_NE, 0);
    }
    shmem_finalize();
    return 0;
}
