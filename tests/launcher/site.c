/* site CASE: what programs do in batch jobs. */
#include <fenv.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "check.h"

enum { BIG = 1 << 21 };

#ifdef THREAD_DATA
__thread char scratch[THREAD_DATA];
#endif
static volatile sig_atomic_t asked;
static int own, any;
static char global[BIG];

static void note(int number) { asked = number; }

static void note_and_ignore(int number) {
    signal(number, SIG_IGN);
    asked = number;
}

/* The PEs agree to stop, and take the seconds of the next argument to save their state. */
static void checkpoint(double seconds) {
    printf("ready %d %d\n", shmem_my_pe(), (int)getpid());
    fflush(stdout);
    while (!any) {
        usleep(10000);
        own = asked;
        shmem_int_min_reduce(SHMEM_TEAM_WORLD, &any, &own, 1);
    }
    for (int step = 0; step < seconds * 100; step++) usleep(10000);
    shmem_barrier_all();
    printf("saved after %d\n", any);
}

/* Each PE saves by itself, and the last one takes longest. Only the first has a handler in the case `first-only`. */
static void save_alone(const char* ending) {
    if (shmem_my_pe() == 0 || strcmp(ending, "first-only") != 0) signal(SIGTERM, note);
    shmem_barrier_all();
    printf("ready %d %d\n", shmem_my_pe(), (int)getpid());
    fflush(stdout);
    while (!asked) usleep(1000);
    for (int step = 0; step < 100 * shmem_my_pe(); step++) usleep(10000);
    printf("saved after %d\n", asked);
    if (strcmp(ending, "all-fail") == 0 || (strcmp(ending, "first-fails") == 0 && shmem_my_pe() == 0)) exit(3);
    shmem_finalize();
    exit(0);
}

static void* keep_putting(void* unused) {
    for (;; usleep(1000)) {
        for (int pe = 1; pe < shmem_n_pes(); pe++) shmem_putmem(global, global + BIG / 2, BIG / 2, pe);
        shmem_quiet();
    }
    return unused;
}

/* PE 0 saves for all, while a thread of it still puts. The others have no handler, or with `others-exit` leave at once.
 */
static void save_for_all(const char* ending) {
    if (shmem_my_pe() == 0 || strcmp(ending, "others-exit") == 0) signal(SIGTERM, note);
    pthread_t thread;
    if (shmem_my_pe() == 0) CHECK(pthread_create(&thread, NULL, keep_putting, NULL) == 0);
    shmem_barrier_all();
    printf("ready %d %d\n", shmem_my_pe(), (int)getpid());
    fflush(stdout);
    while (!asked) usleep(1000);
    if (shmem_my_pe() != 0) exit(3);
    for (int step = 0; step < 150; step++) usleep(10000);
    printf("saved after %d\n", asked);
    exit(3);
}

/* PE 1 sleeps, so its progress thread answers. */
static void transfers(void) {
    char* block = shmem_calloc(2, BIG);
    const int next = (shmem_my_pe() + 1) % shmem_n_pes();
    if (shmem_my_pe() == 1) usleep(100000);
    for (size_t bytes = 1; bytes <= BIG; bytes *= 2) {
        shmem_putmem(block, block + BIG, bytes, next);
        shmem_getmem(global, block, bytes, next);
        shmem_int_atomic_fetch_inc(&own, next);
    }
    shmem_barrier_all();
    shmem_broadcastmem(SHMEM_TEAM_WORLD, block, block + BIG, BIG, 0);
}

static void run_child(const char* command) {
    printf("child %d\n", WEXITSTATUS(system(command)));  // NOLINT(cert-env33-c)
}

int main(int argc, char** argv) {
    const char* name = argc > 1 ? argv[1] : "";
    if (strcmp(name, "checkpoint") == 0) signal(SIGTERM, note), signal(SIGUSR1, note);
    if (strcmp(name, "checkpoint-once") == 0) sysv_signal(SIGTERM, note); /* what -std=c11 makes of signal */
    if (strcmp(name, "checkpoint-ignore") == 0) signal(SIGTERM, note_and_ignore);
    if (strcmp(name, "traps") == 0) feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
    if (strcmp(name, "early-child") == 0 && strcmp(getenv("EARLY_RANK"), "0") == 0) run_child(argv[2]);
    const int traps = fegetexcept();
    int provided;
    if (strcmp(name, "save-for-all") == 0) {
        shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided);
    } else {
        shmem_init();
    }
    check_pe_count();

    if (strstr(name, "checkpoint") == name) {
        checkpoint(strtod(argv[2], NULL));
    } else if (strcmp(name, "save-alone") == 0) {
        save_alone(argv[2]);
    } else if (strcmp(name, "save-for-all") == 0) {
        save_for_all(argv[2]);
    } else if (strcmp(name, "child") == 0) {
        if (shmem_my_pe() == 0) run_child(argv[2]);
    } else if (strcmp(name, "lines") == 0) {
        for (int line = 0; line < 500; line++) printf("line %d of PE %d\n", line, shmem_my_pe());
    } else {
        transfers();
    }
    shmem_barrier_all();
    shmem_finalize();
    CHECK(fegetexcept() == traps && fetestexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW) == 0);
    puts("done");
    return 0;
}
