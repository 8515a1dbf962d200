/* Right programs that look like deadlocks for longer than it takes to report one. */
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <time.h>

#ifdef WITH_MPI
#include <mpi.h>
#endif

#include "scenario.h"

static long flag, lock, turn;

static int patience(void) { return atoi(getenv("PATIENCE")); }

static void wait_for_flag(void) { shmem_long_wait_until(&flag, SHMEM_CMP_EQ, 1); }

/* Short bursts of work, so that many of these jobs can share a small machine. */
static void compute(void) {
    for (const time_t end = time(NULL) + patience(); time(NULL) <= end; usleep(20000)) {
        for (volatile int i = 0; i < 10000; i++) {
        }
    }
}

SCENARIO(long_computation) {
    if (me == 1) compute();
    shmem_barrier_all();
}

SCENARIO(long_computation_before_finalize) {
    if (me == 0) compute();
}

SCENARIO(lock_held_for_long) {
    if (me == 1) shmem_set_lock(&lock);
    shmem_barrier_all();
    if (me == 1) compute();
    if (me != 1) shmem_set_lock(&lock);
    shmem_clear_lock(&lock);
}

SCENARIO(polling_with_test) {
    for (const time_t end = time(NULL) + patience(); me == 1 && time(NULL) <= end; usleep(1000)) {
        CHECK(!shmem_long_test(&flag, SHMEM_CMP_EQ, 1));
    }
    shmem_barrier_all();
}

/* At almost any moment every PE is in the same wait, but the token moves. */
SCENARIO(endless_ring) {
    static long last_lap;
    const time_t end = time(NULL) + patience();
    for (long lap = 1; last_lap == 0 || lap <= last_lap; lap++) {
        if (me != 0) shmem_long_wait_until(&turn, SHMEM_CMP_EQ, lap);
        if (me == 0 && time(NULL) > end) {
            for (int pe = 0; pe < npes; pe++) shmem_long_p(&last_lap, lap, pe);
            shmem_quiet();
        }
        usleep(2000);
        shmem_long_atomic_set(&turn, lap, (me + 1) % npes);
        if (me == 0) shmem_long_wait_until(&turn, SHMEM_CMP_EQ, lap);
    }
}

static void* set_flags_later(void* unused) {
    sleep(patience());
    for (int pe = 0; pe < npes; pe++) shmem_long_atomic_set(&flag, 1, pe);
    return unused;
}

THREADED_SCENARIO(helper_thread) {
    pthread_t helper;
    if (me == 1) CHECK(pthread_create(&helper, NULL, set_flags_later, NULL) == 0);
    wait_for_flag();
    if (me == 1) pthread_join(helper, NULL);
}

static void store_flag(int unused) {
    (void)unused;
    __atomic_store_n(&flag, 1, __ATOMIC_RELEASE);
}

static void* store_flag_later(void* unused) {
    sleep(patience());
    store_flag(0);
    return unused;
}

/* After a plain shmem_init, and from a thread that the library never sees. */
SCENARIO(helper_that_only_stores) {
    pthread_t helper;
    if (me == 1) {
        CHECK(pthread_create(&helper, NULL, store_flag_later, NULL) == 0);
        wait_for_flag();
        pthread_join(helper, NULL);
    }
    shmem_barrier_all();
}

SCENARIO(alarm_signal) {
    if (me == 1) {
        signal(SIGALRM, store_flag);
        alarm(patience());
        wait_for_flag();
    }
    shmem_barrier_all();
}

SCENARIO(posix_timer) {
    if (me == 1) {
        timer_t timer;
        struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMIN};
        const struct itimerspec later = {.it_value.tv_sec = patience()};
        signal(SIGRTMIN, store_flag);
        CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0 && timer_settime(timer, 0, &later, NULL) == 0);
        wait_for_flag();
    }
    shmem_barrier_all();
}

/* No child and no timer gives it away: the shell has left the signal to a process of its own. */
SCENARIO(signal_from_outside) {
    if (me == 1) {
        char command[100];
        snprintf(command, sizeof command, "(sleep %d; kill -USR2 %d) &", patience(), getpid());
        signal(SIGUSR2, store_flag);
        CHECK(system(command) == 0);
        wait_for_flag();
    }
    shmem_barrier_all();
}

SCENARIO(orphaned_grandchild) {
    long* shared = shmem_calloc(1, sizeof *shared);
    if (me == 1) {
        if (fork() == 0) {
            if (fork() == 0) {
                sleep(patience());
                __atomic_store_n(shared, 1, __ATOMIC_RELEASE);
            }
            _exit(0);
        }
        CHECK(wait(NULL) > 0);
        shmem_long_wait_until(shared, SHMEM_CMP_EQ, 1);
    }
    shmem_barrier_all();
}

static pthread_t starter, late_helper;

static void* start_late_helper(void* unused) {
    usleep(200000);
    CHECK(pthread_create(&late_helper, NULL, store_flag_later, NULL) == 0);
    return unused;
}

/* It runs once before init too. PE 1 holds PE 0 up in init until the helper is born. */
SCENARIO_BEFORE_INIT(helper_born_in_init_from_one_born_before_init) {
    if (npes == 0) {
        const int rank = atoi(getenv("PMI_RANK"));
        if (rank == 0) CHECK(pthread_create(&starter, NULL, start_late_helper, NULL) == 0);
        if (rank == 1) sleep(1);
        return;
    }
    if (me == 0) {
        pthread_join(starter, NULL);
        wait_for_flag();
        pthread_join(late_helper, NULL);
    }
    shmem_barrier_all();
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;

static void* store_flag_after_timed_wait(void* unused) {
    const struct timespec end = {time(NULL) + patience(), 0};
    pthread_mutex_lock(&mutex);
    while (pthread_cond_timedwait(&changed, &mutex, &end) == 0) continue;
    pthread_mutex_unlock(&mutex);
    store_flag(0);
    return unused;
}

/* It sleeps on a futex, as an idle pool's threads do, but with a time limit. */
SCENARIO(helper_in_a_timed_wait) {
    pthread_t helper;
    if (me == 1) {
        CHECK(pthread_create(&helper, NULL, store_flag_after_timed_wait, NULL) == 0);
        wait_for_flag();
        pthread_join(helper, NULL);
    }
    shmem_barrier_all();
}

/* The test stops PE 1 inside its wait, as a debugger would. Only then does PE 0 send what it waits for. */
SCENARIO(stopped_pe) {
    TELL("ready", "%d", getpid());
    if (me == 0) {
        sleep(2);
        shmem_long_atomic_set(&flag, 1, 1);
    }
    if (me == 1) wait_for_flag();
    shmem_barrier_all();
}

#ifdef WITH_MPI
/* PE 1 waits in MPI, and all the others in the library. */
SCENARIO(waiting_in_mpi) {
    MPI_Init(NULL, NULL);
    MPI_Request request;
    int token = 0;
    MPI_Irecv(&token, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &request);
    for (const time_t end = time(NULL) + patience(); me == 1 && time(NULL) <= end; usleep(1000)) {
        int done;
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    }
    shmem_barrier_all();
    MPI_Send(&npes, 1, MPI_INT, 0, 0, MPI_COMM_SELF);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Allreduce(MPI_IN_PLACE, &token, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    CHECK(token == npes * npes);
    MPI_Finalize();
}
#endif
