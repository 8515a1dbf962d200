// Non-blocking collectives. The argument names the part to run.
#include <complex.h>
#include <pthread.h>
#include <shmemx.h>

#include "../api/routines/expand.h"

enum { MOST_MEMBERS = 16 };

static void await(shmemx_req_h* request) {
    CHECK(*request != SHMEMX_REQ_INVALID);
    CHECK(shmemx_req_wait(request) == 0 && *request == SHMEMX_REQ_INVALID);
}

#define RUN(ROUTINE, ...)                                             \
    do {                                                              \
        shmemx_req_h request = SHMEMX_REQ_INVALID;                    \
        CHECK(ROUTINE(SHMEM_TEAM_WORLD, __VA_ARGS__, &request) == 0); \
        await(&request);                                              \
    } while (0)

// Each routine, typed and generic, must give what its blocking form gives.
#define LIKE_BLOCKING(TYPENAME, TYPE, NAME, ...)                                                                      \
    for (int generic = 0; generic < 2; generic++) {                                                                   \
        static TYPE source[2 * MOST_MEMBERS], dest[2 * MOST_MEMBERS], expected[2 * MOST_MEMBERS];                     \
        for (int i = 0; i < 2 * MOST_MEMBERS; i++) source[i] = (TYPE)(3 * me - i % 5 + 1), dest[i] = expected[i] = 9; \
        CHECK(shmem_##TYPENAME##_##NAME(SHMEM_TEAM_WORLD, expected, source, __VA_ARGS__) == 0);                       \
        if (generic) RUN(shmemx_##NAME##_nb, dest, source, __VA_ARGS__);                                              \
        if (!generic) RUN(shmemx_##TYPENAME##_##NAME##_nb, dest, source, __VA_ARGS__);                                \
        for (int i = 0; i < 2 * MOST_MEMBERS; i++) CHECK(dest[i] == expected[i]);                                     \
    }
#define MOVES(TYPENAME, TYPE)                                 \
    static void moves_##TYPENAME(void) {                      \
        LIKE_BLOCKING(TYPENAME, TYPE, broadcast, 3, npes - 1) \
        LIKE_BLOCKING(TYPENAME, TYPE, fcollect, 2)            \
        LIKE_BLOCKING(TYPENAME, TYPE, alltoall, 2)            \
        LIKE_BLOCKING(TYPENAME, TYPE, max_reduce, 5)          \
        LIKE_BLOCKING(TYPENAME, TYPE, min_reduce, 5)          \
    }
#define BITWISE(TYPENAME, TYPE)                      \
    static void bitwise_##TYPENAME(void) {           \
        LIKE_BLOCKING(TYPENAME, TYPE, and_reduce, 5) \
        LIKE_BLOCKING(TYPENAME, TYPE, or_reduce, 5)  \
        LIKE_BLOCKING(TYPENAME, TYPE, xor_reduce, 5) \
    }
#define ARITHMETIC(TYPENAME, TYPE)                    \
    static void arithmetic_##TYPENAME(void) {         \
        LIKE_BLOCKING(TYPENAME, TYPE, sum_reduce, 5)  \
        LIKE_BLOCKING(TYPENAME, TYPE, prod_reduce, 5) \
    }
FOR_TYPES(QUIETUS_EVERY_RMA, MOVES)
FOR_TYPES(QUIETUS_EVERY_BITWISE_REDUCE, BITWISE)
FOR_TYPES(QUIETUS_EVERY_ARITH_REDUCE, ARITHMETIC)
#define CALL_MOVES(TYPENAME, TYPE) moves_##TYPENAME();
#define CALL_BITWISE(TYPENAME, TYPE) bitwise_##TYPENAME();
#define CALL_ARITHMETIC(TYPENAME, TYPE) arithmetic_##TYPENAME();

static void types(void) {
    FOR_TYPES(QUIETUS_EVERY_RMA, CALL_MOVES)
    FOR_TYPES(QUIETUS_EVERY_BITWISE_REDUCE, CALL_BITWISE)
    FOR_TYPES(QUIETUS_EVERY_ARITH_REDUCE, CALL_ARITHMETIC)
    shmemx_req_h none = SHMEMX_REQ_INVALID;
    CHECK(shmemx_req_test(&none) < 0 && shmemx_req_wait(&none) < 0);
}

typedef enum { SYNC, BROADCAST, REDUCE, FCOLLECT, ALLTOALL, KINDS } Kind;

typedef struct {
    shmem_team_t team;
    Kind kind;
    size_t count;
    uint64_t seed;
    uint64_t *source, *dest;
    shmemx_req_h request;
} Pending;

static uint64_t element(const Pending* p, int rank, size_t i) { return p->seed * 1000003 + i * 31 + rank; }

static void start(Pending* p) {
    const int rank = shmem_team_my_pe(p->team), size = shmem_team_n_pes(p->team), root = (int)(p->seed % size);
    const size_t bytes = p->count * sizeof *p->source;
    for (size_t i = 0; i < p->count * size; i++) p->source[i] = element(p, rank, i), p->dest[i] = 0;
    if (p->kind == SYNC) CHECK(shmemx_sync_nb(p->team, &p->request) == 0);
    if (p->kind == BROADCAST) CHECK(shmemx_broadcastmem_nb(p->team, p->dest, p->source, bytes, root, &p->request) == 0);
    if (p->kind == REDUCE) CHECK(shmemx_sum_reduce_nb(p->team, p->dest, p->source, p->count, &p->request) == 0);
    if (p->kind == FCOLLECT) CHECK(shmemx_fcollectmem_nb(p->team, p->dest, p->source, bytes, &p->request) == 0);
    if (p->kind == ALLTOALL) CHECK(shmemx_alltoallmem_nb(p->team, p->dest, p->source, bytes, &p->request) == 0);
}

static void verify(const Pending* p) {
    const int rank = shmem_team_my_pe(p->team), size = shmem_team_n_pes(p->team), root = (int)(p->seed % size);
    for (size_t i = 0; i < p->count; i++) {
        CHECK(p->kind != BROADCAST || p->dest[i] == element(p, root, i));
        CHECK(p->kind != REDUCE || p->dest[i] == element(p, 0, i) * size + size * (size - 1) / 2);
        for (int from = 0; from < size; from++) {
            CHECK(p->kind != FCOLLECT || p->dest[from * p->count + i] == element(p, from, i));
            CHECK(p->kind != ALLTOALL || p->dest[from * p->count + i] == element(p, from, rank * p->count + i));
        }
    }
}

// Every PE starts the same `count` collectives, and completes them in an order and a way of its own.
static void mixture(const shmem_team_t teams[2], uint64_t* memory, int count, uint64_t seed) {
    Pending* all = calloc(count, sizeof *all);
    CHECK(all);
    uint64_t common = seed, own = mix(seed + me);
    for (int i = 0; i < count; i++) {
        Pending* p = &all[i];
        p->team = teams[random_below(&common, 2)];
        p->kind = (Kind)random_below(&common, KINDS);
        p->count = i % 20 == 0 ? 40000 + random_below(&common, 1000) : random_size(&common, 2000);
        p->seed = seed + i;
        p->source = memory, p->dest = memory + p->count * npes, memory += 2 * p->count * npes;
        start(p);
        if (i % 37 == 0) {
            int sum = 0, one = 1;
            CHECK(shmem_int_sum_reduce(p->team, &sum, &one, 1) == 0 && sum == npes);
        }
    }
    for (int left_over = count; left_over > 0;) {
        Pending* p = &all[random_below(&own, count)];
        if (p->request == SHMEMX_REQ_INVALID) continue;
        const int status = random_below(&own, 4) == 0 ? shmemx_req_wait(&p->request) : shmemx_req_test(&p->request);
        CHECK(status >= 0 && (status == 0) == (p->request == SHMEMX_REQ_INVALID));
        if (status == 0) verify(p), left_over--;
    }
    free(all);
}

static uint64_t* memory_for(int count) {
    return symmetric_zeros(((size_t)count * 2000 + (size_t)(count / 20 + 1) * 41000) * 2 * npes * sizeof(uint64_t));
}

static void hundreds(void) {
    const shmem_team_t teams[2] = {SHMEM_TEAM_WORLD, reversed_world()};
    const int count = npes <= 3 ? 400 : 60;
    mixture(teams, memory_for(count), count, 1);
}

typedef struct {
    pthread_t thread;
    shmem_team_t teams[2];
    uint64_t* memory;
    uint64_t seed;
} Thread;

static void* run_thread(void* argument) {
    Thread* own = argument;
    mixture(own->teams, own->memory, 60, own->seed);
    return NULL;
}

static void threads(void) {
    Thread all[3];
    for (size_t i = 0; i < LENGTH(all); i++) {
        all[i].teams[0] = reversed_world(), all[i].teams[1] = reversed_world();
        all[i].memory = memory_for(60), all[i].seed = 1000 * i;
    }
    for (size_t i = 0; i < LENGTH(all); i++) CHECK(pthread_create(&all[i].thread, NULL, run_thread, &all[i]) == 0);
    for (size_t i = 0; i < LENGTH(all); i++) CHECK(pthread_join(all[i].thread, NULL) == 0);
}

enum { LARGE = 50000 };

static void prepare_each_kind(Pending all[KINDS], shmem_team_t team) {
    for (int kind = 0; kind < KINDS; kind++) {
        uint64_t* memory = symmetric_zeros(2 * sizeof(uint64_t) * LARGE * npes);
        all[kind] = (Pending){team, (Kind)kind, LARGE, kind, memory, memory + (size_t)LARGE * npes, SHMEMX_REQ_INVALID};
    }
}

// Each PE starts only when the one before it has returned from all its starts.
static void in_turn(void) {
    static int turn;
    Pending all[KINDS];
    prepare_each_kind(all, SHMEM_TEAM_WORLD);
    if (me > 0) shmem_int_wait_until(&turn, SHMEM_CMP_EQ, 1);
    for (int kind = 0; kind < KINDS; kind++) start(&all[kind]);
    if (me < npes - 1) CHECK(shmemx_req_test(&all[SYNC].request) > 0 && shmemx_req_test(&all[REDUCE].request) > 0);
    if (me < npes - 1) shmem_int_atomic_set(&turn, 1, me + 1);
    for (int kind = KINDS - 1; kind >= 0; kind--) await(&all[kind].request), verify(&all[kind]);
}

// The last PE completes collectives that need the others, which stay out of the library until it has.
static void while_computing(void) {
    static int is_done;
    Pending all[KINDS];
    prepare_each_kind(all, SHMEM_TEAM_WORLD);
    if (me == npes - 1) usleep(20000);
    for (int kind = 0; kind < KINDS; kind++) start(&all[kind]);
    while (me < npes - 1 && !__atomic_load_n(&is_done, __ATOMIC_ACQUIRE)) usleep(1000);
    for (int kind = 0; kind < KINDS; kind++) await(&all[kind].request), verify(&all[kind]);
    for (int pe = 0; me == npes - 1 && pe < me; pe++) shmem_int_atomic_set(&is_done, 1, pe);
    shmem_barrier_all();
}

// Destroying a team and finalizing complete what is pending, and a handle outlives its team.
static void left_pending(void) {
    static long sum, one = 1;
    Pending all[KINDS];
    shmem_team_t team = reversed_world();
    prepare_each_kind(all, team);
    if (me == 0) usleep(20000);
    for (int kind = 0; kind < KINDS; kind++) start(&all[kind]);
    shmem_team_destroy(team);
    for (int kind = 0; kind < KINDS; kind++) CHECK(shmemx_req_test(&all[kind].request) == 0);
    all[REDUCE].team = SHMEM_TEAM_WORLD;
    verify(&all[REDUCE]);

    if (me == 0) usleep(20000);
    CHECK(shmemx_long_sum_reduce_nb(SHMEM_TEAM_WORLD, &sum, &one, 1, &all[0].request) == 0);
    shmem_finalize();
    CHECK(sum == npes);
    shmem_init();
    RUN(shmemx_long_max_reduce_nb, &sum, &one, 1);
    CHECK(sum == 1);
}

int main(int argc, char** argv) {
    const struct {
        const char* name;
        void (*run)(void);
        int level;
    } parts[] = {{"types", types, SHMEM_THREAD_SINGLE},
                 {"hundreds", hundreds, SHMEM_THREAD_SINGLE},
                 {"threads", threads, SHMEM_THREAD_MULTIPLE},
                 {"in_turn", in_turn, SHMEM_THREAD_SINGLE},
                 {"while_computing", while_computing, SHMEM_THREAD_SINGLE},
                 {"left_pending", left_pending, SHMEM_THREAD_SINGLE}};
    size_t chosen[LENGTH(parts)] = {0};
    CHECK(argc > 1 && (size_t)argc <= LENGTH(parts) + 1);
    int level = SHMEM_THREAD_SINGLE;
    for (int i = 1; i < argc; i++) {
        size_t* part = &chosen[i - 1];
        while (strcmp(argv[i], parts[*part].name) != 0) CHECK(++*part < LENGTH(parts));
        if (parts[*part].level > level) level = parts[*part].level;
    }
    CHECK(shmem_init_thread(level, &level) == 0);
    find_neighbours();
    CHECK(npes <= MOST_MEMBERS);
    for (int i = 1; i < argc; i++) parts[chosen[i - 1]].run();
    shmem_finalize();
    return 0;
}
