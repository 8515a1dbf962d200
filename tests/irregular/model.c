// model SEED ENDING: loops, remote calls and non-blocking collectives at random, on several threads and teams at once.
//
// Iterations use one scratch buffer for each thread, and check that no routine switches where it must not. Calls hop
// from PE to PE, and must run once, in order, and in their own round. Counters under a lock must lose nothing.
#include <pthread.h>
#include <shmemx.h>

#include "../api/support.h"

enum { ROUNDS = 4, THREADS = 3, ITERATIONS = 150, SLOT = 600, MOST_PES = 8, MOST_TERMS = 3000, MOST_HOPS = 4 };

typedef struct {
    int index;
    shmem_ctx_t ctx;
    long steps;  // it changes whenever another iteration runs
    unsigned char scratch[SLOT];
    shmemx_req_h request;
    long terms[MOST_TERMS], sums[MOST_TERMS];
    size_t count;
    int members;
} Worker;

typedef struct {
    uint64_t seed;
    long round, hops, bytes;
} Hop;

static uint64_t seed;
static long round_number;
static Worker workers[THREADS];
static unsigned char (*slots)[THREADS][ITERATIONS][SLOT];  // by the PE that writes them
static long lock, locked_count, added, totals[3], own_totals[3];
static long calls_made, calls_run, lockings, additions, handlers_running;
static uint32_t next_to_send[THREADS][MOST_PES], next_to_run[MOST_PES][THREADS];
static shmemx_handler_t hop_handler, order_handler, quit_handler;

static void add(long* counter, long amount) { __atomic_fetch_add(counter, amount, __ATOMIC_RELAXED); }

static void count_under_lock(void) {
    shmem_set_lock(&lock);
    shmem_long_p(&locked_count, shmem_long_g(&locked_count, 0) + 1, 0);
    shmem_clear_lock(&lock);
    add(&lockings, 1);
}

static void send_hop(uint64_t dice, long hops) {
    unsigned char call[sizeof(Hop) + 4 * KIB];
    const Hop hop = {dice, round_number, hops, (long)random_size(&dice, 4 * KIB)};
    memcpy(call, &hop, sizeof hop);
    fill_pattern(call + sizeof hop, hop.bytes, hop.seed);
    add(&calls_made, 1);
    shmemx_call(hop_handler, call, sizeof hop + hop.bytes, (int)random_below(&dice, npes));
}

static void on_hop(const void* data, size_t bytes, int from, void* unused) {
    const Hop* hop = data;
    uint64_t dice = mix(hop->seed);
    CHECK(handlers_running++ == 0 && hop->round == round_number && unused == NULL);
    CHECK(bytes == sizeof *hop + hop->bytes && has_pattern(hop + 1, hop->bytes, hop->seed));
    calls_run++;
    if (random_below(&dice, 16) == 0) shmem_long_atomic_fetch_inc(&added, from), add(&additions, 1);
    if (random_below(&dice, 4) == 0) shmem_long_atomic_inc(&added, from), add(&additions, 1);
    if (random_below(&dice, 64) == 0) count_under_lock();
    for (uint64_t children = random_below(&dice, 3); hop->hops > 0 && children > 0; children--)
        send_hop(mix(dice++), hop->hops - 1);
    handlers_running--;
}

// An item is a thread's number, and above that its count of items for this PE.
static void on_items(const void* items, size_t count, int from, void* unused) {
    for (const uint32_t* item = items; count > 0; count--, item++)
        CHECK(*item / THREADS == next_to_run[from][*item % THREADS]++ && unused == NULL);
}

static void write_and_read_back(Worker* self, size_t i, uint64_t dice) {
    const int pe = (int)random_below(&dice, npes);
    const size_t bytes = random_size(&dice, SLOT);
    unsigned char* slot = slots[me][self->index][i];
    const long steps = ++self->steps;
    fill_pattern(self->scratch, bytes, dice);
    shmem_ctx_putmem(self->ctx, slot, self->scratch, bytes, pe);
    shmem_ctx_fence(self->ctx);
    CHECK(self->steps == steps);
    shmem_ctx_quiet(self->ctx);
    shmem_ctx_getmem(self->ctx, self->scratch, slot, bytes, pe);
    CHECK(has_pattern(self->scratch, bytes, dice));
}

static void update_and_call(Worker* self, uint64_t dice) {
    const long steps = ++self->steps;
    for (size_t repeats = random_size(&dice, 200); repeats > 0; repeats--) {
        const int pe = (int)random_below(&dice, npes);
        const uint32_t item = next_to_send[self->index][pe]++ * THREADS + self->index;
        shmemx_call(order_handler, &item, sizeof item, pe);
    }
    shmem_ctx_long_atomic_add(self->ctx, &added, 3, (int)random_below(&dice, npes));
    add(&additions, 3);
    send_hop(dice, MOST_HOPS);
    CHECK(self->steps == steps);
}

static void complete_reduction(Worker* self, int by_tests) {
    while (by_tests && shmemx_req_test(&self->request) > 0) continue;
    shmemx_req_wait(&self->request);
    for (size_t k = 0; k < self->count; k++) CHECK(self->sums[k] == self->members * ((long)k + round_number));
}

static void iterate(size_t i, void* worker) {
    Worker* self = worker;
    uint64_t dice = mix(mix(mix(seed) + round_number * npes + me) + i * THREADS + self->index);
    for (int step = 0; step < 3; step++) {
        const uint64_t choice = random_below(&dice, 40);
        if (choice < 16) write_and_read_back(self, i, mix(dice++));
        if (choice >= 16 && choice < 32) update_and_call(self, mix(dice++));
        if (choice >= 32 && choice < 39) shmemx_poll();
        if (choice == 39) count_under_lock();
    }
}

static void* work(void* worker) {
    Worker* self = worker;
    shmemx_forall(ITERATIONS, iterate, self);
    shmem_ctx_quiet(self->ctx);
    return NULL;
}

// A PE that others call must keep running their calls, so it does not sleep in pthread_join.
static long workers_done;
static void* work_and_tell(void* worker) {
    return work(worker), __atomic_fetch_add(&workers_done, 1, __ATOMIC_RELEASE), NULL;
}

static void complete_in_iteration(size_t i, void* unused) { complete_reduction(&workers[i], i % 2 && unused == NULL); }

// Each thread's team is every PE, every second one or every third one.
static void play_round(const shmem_team_t teams[THREADS]) {
    pthread_t threads[THREADS];
    for (Worker* self = workers; self < workers + THREADS; self++) {
        uint64_t common = mix(seed + round_number * THREADS + self->index);
        self->members = shmem_team_n_pes(teams[self->index]);
        self->count = self->members > 0 ? random_size(&common, MOST_TERMS) : 0;
        for (size_t k = 0; k < self->count; k++) self->terms[k] = (long)k + round_number;
        if (self->members > 0)
            shmemx_long_sum_reduce_nb(teams[self->index], self->sums, self->terms, self->count, &self->request);
    }
    workers_done = 0;
    for (int i = 1; i < THREADS; i++) CHECK(pthread_create(&threads[i], NULL, work_and_tell, &workers[i]) == 0);
    work(&workers[0]);
    while (__atomic_load_n(&workers_done, __ATOMIC_ACQUIRE) < THREADS - 1) shmemx_poll();
    for (int i = 1; i < THREADS; i++) pthread_join(threads[i], NULL);
    if (round_number % 2) shmemx_forall(THREADS, complete_in_iteration, NULL);
    shmemx_drain();
    for (int i = 0; i < THREADS; i++) complete_reduction(&workers[i], 0);
}

static void check_totals(void) {
    own_totals[0] = calls_made - calls_run;
    own_totals[1] = additions - added;
    own_totals[2] = lockings - locked_count;
    for (int pe = 0; pe < npes; pe++)
        for (int i = 0; i < THREADS; i++) own_totals[0] += (long)next_to_send[i][pe] - next_to_run[pe][i];
    shmem_long_sum_reduce(SHMEM_TEAM_WORLD, totals, own_totals, 3);
    CHECK(totals[0] == 0 && totals[1] == 0 && totals[2] == 0);
}

static void on_quit(const void* data, size_t bytes, int from, void* unused) {
    (void)data, (void)bytes, (void)from, (void)unused, exit(0);
}

static void end_in_iteration(size_t i, void* globally) {
    shmem_long_g(&added, (int)(i % npes));
    if (i == ITERATIONS / 2) globally ? shmem_global_exit(0) : exit(0);
}

int main(int argc, char** argv) {
    int level;
    shmem_team_t teams[THREADS];
    CHECK(argc == 3 && shmem_init_thread(SHMEM_THREAD_MULTIPLE, &level) == 0);
    seed = strtoull(argv[1], NULL, 10);
    find_neighbours();
    CHECK(npes <= MOST_PES);
    slots = symmetric_zeros(npes * sizeof *slots);
    hop_handler = shmemx_register(on_hop, NULL);
    order_handler = shmemx_register_items(sizeof(uint32_t), on_items, NULL);
    quit_handler = shmemx_register(on_quit, NULL);
    for (int i = 0; i < THREADS; i++) {
        workers[i].index = i;
        workers[i].ctx = SHMEM_CTX_DEFAULT;
        if (i == THREADS - 1) CHECK(shmem_ctx_create(0, &workers[i].ctx) == 0);
        CHECK(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, i + 1, (npes + i) / (i + 1), NULL, 0, &teams[i]) == 0);
    }
    // Only every second round is followed by a meeting, so that a PE can be a round ahead of one that is in its drain.
    for (; round_number < ROUNDS; round_number++) {
        play_round(teams);
        if (round_number % 2) check_totals();
    }

    const char* ending = argv[2];
    if (strcmp(ending, "exit_in_iteration") == 0) shmemx_forall(ITERATIONS, end_in_iteration, NULL);
    if (strcmp(ending, "global_exit") == 0) shmemx_forall(ITERATIONS, end_in_iteration, &level);
    if (strcmp(ending, "exit_in_handler") == 0) shmemx_call(quit_handler, NULL, 0, right), shmemx_drain();
    if (strcmp(ending, "finalize") == 0) shmem_finalize();
    CHECK(strcmp(ending, "finalize") == 0 || strcmp(ending, "return") == 0);
    return 0;
}
