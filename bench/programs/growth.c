// Whether many objects cost more each than few. Every figure is the time to make and drop one among 50,000, over the
// same among 5,000. It needs the teams of OpenSHMEM 1.5.
#include "measure.h"

enum { FEW = 5000, MANY = 10 * FEW };

static long* words;
static shmem_team_t teams[MANY];
static shmem_ctx_t contexts[MANY];

static void hold_locks(long n) {
    for (long i = 0; me == 0 && i < n; i++) shmem_set_lock(&words[i]);
    for (long i = 0; me == 0 && i < n; i++) shmem_clear_lock(&words[i]);
}

static void use_psyncs(long n) {
    for (long i = 0; i < n; i++) shmem_barrier(0, 0, npes, &words[i * SHMEM_BARRIER_SYNC_SIZE]);
}

static void make_contexts(long n) {
    for (long i = 0; i < n; i++) check(shmem_ctx_create(0, &contexts[i]) == 0, "contexts");
    for (long i = 0; i < n; i++) shmem_ctx_destroy(contexts[i]);
}

static void make_teams_with_contexts(long n) {
    for (long i = 0; i < n; i++) {
        check(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, npes, NULL, 0, &teams[i]) == 0, "teams");
        check(shmem_team_create_ctx(teams[i], 0, &contexts[i]) == 0, "contexts");
    }
    for (long i = 0; i < n; i++) shmem_team_destroy(teams[i]);
}

static double best_each(void (*run)(long), long n) {
    double ns[3];
    for (int i = 0; i < 3; i++) ns[i] = timed((Benchmark){NULL, run, NULL}, n) / (double)n;
    qsort(ns, 3, sizeof *ns, ascending);
    return ns[0];
}

static void compare(const char* row, void (*run)(long)) {
    if (!wanted(row)) return;
    const double among_few = best_each(run, FEW);
    report(row, best_each(run, MANY) / among_few);
}

int main(int argc, char** argv) {
    (void)argc;
    int level = 0;
    shmem_init_thread(SHMEM_THREAD_MULTIPLE, &level);  // only then does a pSync matter
    start_benchmark(argv);
    words = symmetric_array((size_t)MANY * SHMEM_BARRIER_SYNC_SIZE, sizeof *words);
    compare("locks.growth", hold_locks);
    compare("psyncs.growth", use_psyncs);
    compare("contexts.growth", make_contexts);
    compare("teams.growth", make_teams_with_contexts);
    shmem_finalize();
    shmem_finalize();
    return 0;
}
