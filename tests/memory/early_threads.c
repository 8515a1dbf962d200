// early_threads [untraceable]: threads write globals, sleep and read into a global while shmem_init moves them.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>

#include "check.h"

enum { CELLS = 1 << 20 };

static atomic_long cells[CELLS], writes, started;
static atomic_int stop;
static int ends[2];
static char received;
static long word;

static void* write_cells(void* unused) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    long count = 0;
    for (started++; !stop; count++) cells[count * 521 % CELLS]++;
    writes += count;
    return unused;
}

static void* sleep_and_read(void* unused) {
    started++;
    CHECK(nanosleep(&(struct timespec){0, 200000000}, NULL) == 0);
    CHECK(read(ends[0], &received, 1) == 1 && received == 'x');
    return unused;
}

static void* write_once(void* unused) {
    cells[0]++;
    writes++;
    return unused;
}

static void* start_threads(void* unused) {
    for (started++; !stop;) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, write_once, NULL) == 0 && pthread_join(thread, NULL) == 0);
    }
    return unused;
}

// As a strict container does.
static void forbid_ptrace(void) {
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ptrace, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    const struct sock_fprog filter = {4, steps};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
}

int main(int argc, char** argv) {
    void* (*const bodies[])(void*) = {write_cells, write_cells, sleep_and_read, start_threads};
    pthread_t threads[4];
    if (argc > 1 && argv[1][0] == 'u') forbid_ptrace();
    CHECK(pipe(ends) == 0);
    for (int i = 0; i < CELLS; i += 512) cells[i] = 0;
    for (int i = 0; i < 4; i++) CHECK(pthread_create(&threads[i], NULL, bodies[i], NULL) == 0);
    while (started < 4) usleep(100);
    shmem_init();
    check_pe_count();
    stop = 1;
    CHECK(write(ends[1], "x", 1) == 1);
    for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
    long sum = 0;
    for (int i = 0; i < CELLS; i++) sum += cells[i];
    CHECK(sum == writes);

    const int right = (shmem_my_pe() + 1) % shmem_n_pes();
    for (int i = 0; i < 3; i++) shmem_long_atomic_inc(&word, right);
    shmem_barrier_all();
    CHECK(word == 3);
    puts(shmem_ptr(&word, right) ? "mapped" : "unmapped");
    shmem_finalize();
    return 0;
}
