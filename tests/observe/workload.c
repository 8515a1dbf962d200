/* Jobs whose calls are known exactly, for the trace and the profile. The first argument picks one. */
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>

#include "check.h"

enum { threads = 4, calls_per_thread = 2000 };

static long word;
static char block[1024];

static int right(void) { return (shmem_my_pe() + 1) % shmem_n_pes(); }

/* PE n puts n + 1 blocks to its right and reads 3 words from PE 0, which keeps everyone waiting. */
static void ring(void) {
    char data[sizeof block] = {0};
    for (int i = 0; i <= shmem_my_pe(); i++) shmem_putmem(block, data, sizeof data, right());
    for (int i = 0; i < 3; i++) CHECK(shmem_long_g(&word, 0) == 0);
    if (shmem_my_pe() == 0) usleep(400 * 1000);
    shmem_barrier_all();
}

static void* add_often(void* unused) {
    for (int i = 0; i < calls_per_thread; i++) shmem_long_atomic_add(&word, 1, right());
    return unused;
}

static void threaded(void) {
    pthread_t thread[threads];
    for (int i = 0; i < threads; i++) CHECK(pthread_create(&thread[i], NULL, add_often, NULL) == 0);
    for (int i = 0; i < threads; i++) CHECK(pthread_join(thread[i], NULL) == 0);
    shmem_barrier_all();
    CHECK(word == threads * calls_per_thread);
}

/* Every PE puts to member 0 of a team that counts downward: the last PE. */
static void team(void) {
    shmem_team_t reversed;
    shmem_ctx_t context;
    CHECK(shmem_team_split_strided(SHMEM_TEAM_WORLD, shmem_n_pes() - 1, -1, shmem_n_pes(), NULL, 0, &reversed) == 0);
    CHECK(shmem_team_create_ctx(reversed, 0, &context) == 0);
    shmem_ctx_long_atomic_inc(context, &word, 0);
    shmem_ctx_destroy(context);
    shmem_team_destroy(reversed);
}

/* PE 0 dies inside a call, reading from an address that is not mapped. */
static void crash(void) {
    const struct rlimit no_core = {0, 0};
    setrlimit(RLIMIT_CORE, &no_core);
    signal(SIGSEGV, SIG_DFL);
    shmem_barrier_all();
    if (shmem_my_pe() == 0) shmem_putmem(block, (const void*)8, sizeof block, 0);
    shmem_barrier_all();
}

static void again(void) {
    shmem_long_atomic_inc(&word, right());
    shmem_finalize();
    shmem_init();
    shmem_long_atomic_inc(&word, right());
}

int main(int argc, char** argv) {
    const char* job = argc > 1 ? argv[1] : "";
    if (strcmp(job, "start_pes") == 0) {
        start_pes(0);
        check_pe_count();
        ring();
        return 0;
    }
    int level;
    CHECK(shmem_init_thread(SHMEM_THREAD_MULTIPLE, &level) == 0);
    check_pe_count();
    printf("word %d %p\n", shmem_my_pe(), (void*)&word);
    if (strcmp(job, "ring") == 0) ring();
    if (strcmp(job, "threaded") == 0) threaded();
    if (strcmp(job, "team") == 0) team();
    if (strcmp(job, "crash") == 0) crash();
    if (strcmp(job, "again") == 0) again();
    if (strcmp(job, "chdir") == 0) CHECK(chdir("elsewhere") == 0);
    shmem_finalize();
    return 0;
}
