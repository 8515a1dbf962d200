/* lingers ACTIVITY: prints "ready PE PID" and keeps at the activity, for the test to interrupt from outside, until the
 * last PE gets SIGUSR2. Then it checks that nothing was lost. */
#include <signal.h>

#include "cases.h"

enum { BIG = 1 << 20 };

static volatile sig_atomic_t asked_to_stop;
static long stop, visits, mine, sum;
static char* block;

static void ask_to_stop(int signal_number) { asked_to_stop = signal_number; }

static void transfer(void) {
    long rounds = 0;
    for (; !asked_to_stop && !shmem_long_test(&stop, SHMEM_CMP_EQ, 1); rounds++) {
        for (int pe = 0; pe < npes; pe++) {
            shmem_putmem(block + (size_t)(me + 1) * BIG, block, BIG, pe);
            shmem_long_atomic_fetch_inc(&visits, pe);
        }
        shmem_quiet();
        if (rounds == 0) say_ready();
        usleep(1000);
    }
    for (int pe = 0; me == last && pe < npes; pe++) shmem_long_atomic_set(&stop, 1, pe);
    mine = rounds;
    shmem_barrier_all();
    shmem_long_sum_reduce(SHMEM_TEAM_WORLD, &sum, &mine, 1);
    CHECK(visits == sum);
}

static void collective(void) {
    for (long rounds = 0; sum <= npes; rounds++) {
        mine = asked_to_stop ? 2 : 1;
        shmem_long_sum_reduce(SHMEM_TEAM_WORLD, &sum, &mine, 1);
        CHECK(sum == npes || sum == npes + 1);
        if (rounds == 0) say_ready();
        usleep(1000);
    }
}

/* The others wait in shmem_finalize for the last PE, which stays outside the library. */
static void finalize(void) {
    shmem_barrier_all();
    say_ready();
    while (me == last && !asked_to_stop) usleep(10000);
}

int main(int argc, char** argv) {
    static const struct Case activities[] = {CASE(transfer), CASE(collective), CASE(finalize), {NULL, NULL}};
    signal(SIGUSR2, ask_to_stop);
    init();
    block = shmem_calloc((size_t)npes + 1, BIG);
    int status = run_case(activities, argc, argv);
    shmem_finalize();
    say_done(0);
    return status;
}
