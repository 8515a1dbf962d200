// Every collective by size, place of its buffers and set of members, back to back, on any number of PEs.
// Buffers are rewritten just before and after each call, with no barrier: a peer that looks early or late is caught.
#include "support.h"

enum { BROADCAST, BROADCAST_IN_PLACE, COLLECT, FCOLLECT, ALLTOALL, ALLTOALLS, SUM, SUM_IN_PLACE, BARRIER };
enum { INSCAN = BARRIER + 1, INSCAN_IN_PLACE, EXSCAN, EXSCAN_IN_PLACE, ODD_BYTES, KINDS, ACTIVE_SET_KINDS = INSCAN };
enum { HEAP, GLOBAL, STACK, PLACES };

// In elements. A buffer has room for the largest count, a guard, and a shift off its alignment.
enum { MOST = 800001, MOST_ON_STACK = 40000, SLACK = 4096, GUARD = 4, POISON = -1 };

typedef struct {
    shmem_team_t team;  // invalid for an active set
    int start, stride, size;
    int rank;  // -1 on a PE that is not a member
} Group;

typedef struct {
    const Group* group;
    int *dest, *source;
    size_t count;
    int salt;
} Call;

static int global_buffers[2][MOST + SLACK];
static int* buffers[PLACES][2];
static long psync[SHMEM_BCAST_SYNC_SIZE];  // one constant serves every collective

#define ON_GROUP(G, TEAM_ROUTINE, SET_ROUTINE, ...)                                         \
    if ((G)->team != SHMEM_TEAM_INVALID) {                                                  \
        CHECK(TEAM_ROUTINE((G)->team, __VA_ARGS__) == 0);                                   \
    } else {                                                                                \
        SET_ROUTINE(__VA_ARGS__, (G)->start, __builtin_ctz((G)->stride), (G)->size, psync); \
    }

// Linear in the rank, so that sums have a closed form.
static int scale(size_t i) { return (int)(i * 2654435761U >> 12 & 0x3fff) + 1; }
static int element(const Call* call, int rank, size_t i) { return call->salt + (rank + 1) * scale(i); }
static int sum_of_first(const Call* call, int ranks, size_t i) {
    return ranks * call->salt + ranks * (ranks + 1) / 2 * scale(i);
}

static void prepare(const Call* call, size_t given, size_t taken) {
    memset(call->dest, POISON, (taken + GUARD) * sizeof(int));
    for (size_t i = 0; i < given; i++) call->source[i] = element(call, call->group->rank, i);
}

static void conclude(const Call* call, size_t given, size_t taken) {
    if (call->source != call->dest) {
        for (size_t i = 0; i < given; i++) CHECK(call->source[i] == element(call, call->group->rank, i));
        memset(call->source, 0, given * sizeof(int));
    }
    for (size_t i = 0; i < GUARD; i++) CHECK(call->dest[taken + i] == POISON);
}

static void broadcast(const Call* call) {
    const Group* group = call->group;
    const int root = call->salt % group->size;
    prepare(call, call->count, call->count);
    ON_GROUP(group, shmem_int_broadcast, shmem_broadcast32, call->dest, call->source, call->count, root)
    conclude(call, call->count, call->count);
    const int skipped = group->team == SHMEM_TEAM_INVALID && group->rank == root && call->source != call->dest;
    for (size_t i = 0; i < call->count; i++) CHECK(call->dest[i] == (skipped ? POISON : element(call, root, i)));
}

// Some members give nothing, and the others unequal shares.
static size_t share(const Call* call, int rank, int equal) {
    const size_t most = (call->count + call->group->size - 1) / call->group->size;
    return equal ? most : (most * ((rank + call->salt) % 4) + 2) / 3;
}

static void collect(const Call* call, int equal) {
    const Group* group = call->group;
    const size_t given = share(call, group->rank, equal);
    size_t taken = 0;
    for (int rank = 0; rank < group->size; rank++) taken += share(call, rank, equal);
    prepare(call, given, taken);
    if (equal) {
        ON_GROUP(group, shmem_int_fcollect, shmem_fcollect32, call->dest, call->source, given)
    } else {
        ON_GROUP(group, shmem_int_collect, shmem_collect32, call->dest, given ? call->source : NULL, given)
    }
    conclude(call, given, taken);
    const int* next = call->dest;
    for (int rank = 0; rank < group->size; rank++) {
        for (size_t i = 0, count = share(call, rank, equal); i < count; i++) CHECK(*next++ == element(call, rank, i));
    }
}

static void alltoall(const Call* call, size_t dst, size_t sst) {
    const Group* group = call->group;
    const size_t widest = dst > sst ? dst : sst;
    const size_t each = (share(call, 0, 1) + widest - 1) / widest, all = each * group->size;
    prepare(call, all * sst, all * dst);
    if (widest == 1) {
        ON_GROUP(group, shmem_int_alltoall, shmem_alltoall32, call->dest, call->source, each)
    } else {
        ON_GROUP(group, shmem_int_alltoalls, shmem_alltoalls32, call->dest, call->source, dst, sst, each)
    }
    conclude(call, all * sst, all * dst);
    const int* next = call->dest;
    for (int rank = 0; rank < group->size; rank++) {
        for (size_t i = 0; i < each; i++) {
            CHECK(*next++ == element(call, rank, (group->rank * each + i) * sst));
            for (size_t gap = 1; gap < dst; gap++) CHECK(*next++ == POISON);
        }
    }
}

static void sum_on_set(int* dest, const int* source, size_t count, int start, int log_stride, int size, long* sync) {
    static int work[MOST / 2 + 1];
    shmem_int_sum_to_all(dest, source, (int)count, start, log_stride, size, work, sync);
}

static void fold(const Call* call, int kind) {
    const Group* group = call->group;
    prepare(call, call->count, call->count);
    if (kind == INSCAN) CHECK(shmem_int_sum_inscan(group->team, call->dest, call->source, call->count) == 0);
    if (kind == EXSCAN) CHECK(shmem_int_sum_exscan(group->team, call->dest, call->source, call->count) == 0);
    if (kind == SUM) {
        ON_GROUP(group, shmem_int_sum_reduce, sum_on_set, call->dest, call->source, call->count)
    }
    conclude(call, call->count, call->count);
    const int ranks = kind == SUM ? group->size : group->rank + (kind == INSCAN);
    for (size_t i = 0; i < call->count; i++) CHECK(call->dest[i] == sum_of_first(call, ranks, i));
}

static void gather_odd_bytes(const Call* call) {
    const size_t each = share(call, 0, 1) | 1;
    unsigned char* source = (unsigned char*)call->source + 1;
    unsigned char* dest = (unsigned char*)call->dest + 3;
    fill_pattern(source, each, call->salt + call->group->rank);
    CHECK(shmem_fcollectmem(call->group->team, dest, source, each) == 0);
    for (int rank = 0; rank < call->group->size; rank++)
        CHECK(has_pattern(dest + rank * each, each, call->salt + rank));
}

// Nobody leaves before everyone has reported. Only shmem_barrier completes the report by itself.
static void barrier(const Call* call, long* reports) {
    const Group* group = call->group;
    const int is_set = group->team == SHMEM_TEAM_INVALID;
    shmem_long_atomic_set(reports, call->salt, group->start + (group->rank + 1) % group->size * group->stride);
    if (is_set && call->salt % 2) {
        shmem_barrier(group->start, __builtin_ctz(group->stride), group->size, psync);
    } else {
        shmem_quiet();
        if (is_set) shmem_sync(group->start, __builtin_ctz(group->stride), group->size, psync);
        if (!is_set) CHECK(shmem_sync(group->team) == 0);
    }
    CHECK(shmem_long_atomic_fetch(reports, group->start + call->salt % group->size * group->stride) >= call->salt);
}

static Group groups[8];
static long reports[LENGTH(groups)];

static void run(const Group* group, int kind, size_t count, int dest_place, int source_place) {
    static int salt;
    salt++;
    if (group->rank < 0) return;
    if (count > MOST_ON_STACK && dest_place == STACK) dest_place = HEAP;
    if (count > MOST_ON_STACK && source_place == STACK) source_place = HEAP;
    Call call = {group, buffers[dest_place][0] + salt % 3, buffers[source_place][1] + salt % 5, count, salt};
    if (kind == BROADCAST_IN_PLACE || kind == SUM_IN_PLACE || kind == INSCAN_IN_PLACE || kind == EXSCAN_IN_PLACE) {
        call.source = call.dest;
        kind--;
    }
    switch (kind) {
        case BROADCAST: broadcast(&call); break;
        case COLLECT: collect(&call, 0); break;
        case FCOLLECT: collect(&call, 1); break;
        case ALLTOALL: alltoall(&call, 1, 1); break;
        case ALLTOALLS: alltoall(&call, 1 + salt % 3, 1 + (salt + 1) % 3); break;
        case BARRIER: barrier(&call, &reports[group - groups]); break;
        case ODD_BYTES: gather_odd_bytes(&call); break;
        default: fold(&call, kind);
    }
}

static Group active_set(int start, int stride, int size) {
    const int rank = (me - start) / stride;
    const int is_member = start + rank * stride == me && rank >= 0 && rank < size;
    return (Group){SHMEM_TEAM_INVALID, start, stride, size, is_member ? rank : -1};
}

static Group team(int start, int stride, int size) {
    Group group = active_set(start, stride, size);
    CHECK(shmem_team_split_strided(SHMEM_TEAM_WORLD, start, stride, size, NULL, 0, &group.team) == 0);
    return group;
}

static void make_overlapping_groups(void) {
    const int second = npes > 1;
    groups[0] = (Group){SHMEM_TEAM_WORLD, 0, 1, npes, me};
    groups[1] = team(npes - 1, -1, npes);
    groups[2] = team(0, 2, (npes + 1) / 2);
    groups[3] = team(npes - 1, -1, npes - second);
    groups[4] = active_set(0, 1, npes);
    groups[5] = active_set(0, 1, npes - second);
    groups[6] = active_set(second, 1, npes - second);
    groups[7] = active_set((npes - 1) % 2, 2, (npes + 1) / 2);
}

static void test_sizes(void) {
    // Some lie on either side of a size at which the algorithm or the kind of message changes.
    const size_t counts[] = {0,    1,    2,     13,    255,   256,   257, 256 * (size_t)npes, 256 * (size_t)npes + 1,
                             2044, 2045, 16384, 16385, 65536, 65537, MOST};
    for (size_t i = 0; i < LENGTH(counts); i++) {
        const size_t count = counts[i] == MOST && npes > 8 ? MOST / 8 : counts[i];
        for (int kind = 0; kind < KINDS; kind++) {
            const int place = (int)(i + kind) % PLACES;
            run(&groups[0], kind, count, place, place);
        }
    }
}

// Between hosts, this is taken in pieces, of which the last has fewer elements than there are PEs.
static void test_reduction_with_a_remainder(void) {
    const size_t count = 16 * MIB / sizeof(int) + 1;
    int* buffer = symmetric_zeros((count + GUARD) * sizeof(int));
    const Call call = {&groups[0], buffer, buffer, count, 1};
    fold(&call, SUM);
    shmem_free(buffer);
}

static void test_random_mix(void) {
    uint64_t random = 1;
    for (int step = 0; step < (npes > 8 ? 150 : 400); step++) {
        const Group* group = &groups[random_below(&random, LENGTH(groups))];
        const int kind = (int)random_below(&random, group - groups < 4 ? KINDS : ACTIVE_SET_KINDS);
        const size_t count = step % 4 ? random_size(&random, MOST_ON_STACK) : 224 + random_below(&random, 64);
        const int dest_place = (int)random_below(&random, PLACES);
        const int source_place = (int)random_below(&random, PLACES);
        if (random_below(&random, 16 * (uint64_t)npes) == (uint64_t)me) usleep(300);
        run(group, kind, count, dest_place, source_place);
    }
}

// A root that need not wait may run far ahead of a slow member.
static void test_running_ahead(void) {
    if (me == npes - 1) usleep(5000);
    for (int i = 0; i < 100; i++) {
        long value = me == 0 ? i : -1;
        CHECK(shmem_long_broadcast(SHMEM_TEAM_WORLD, &value, &value, 1, 0) == 0 && value == i);
    }
}

static void test_null_with_no_elements(void) {
    CHECK(shmem_broadcastmem(SHMEM_TEAM_WORLD, NULL, NULL, 0, 0) == 0);
    CHECK(shmem_collectmem(SHMEM_TEAM_WORLD, NULL, NULL, 0) == 0);
    CHECK(shmem_fcollectmem(SHMEM_TEAM_WORLD, NULL, NULL, 0) == 0);
    CHECK(shmem_alltoallmem(SHMEM_TEAM_WORLD, NULL, NULL, 0) == 0);
    CHECK(shmem_alltoallsmem(SHMEM_TEAM_WORLD, NULL, NULL, 2, 2, 0) == 0);
    CHECK(shmem_int_max_reduce(SHMEM_TEAM_WORLD, NULL, NULL, 0) == 0);
    CHECK(shmem_int_sum_exscan(SHMEM_TEAM_WORLD, NULL, NULL, 0) == 0);
}

int main(void) {
    int on_stack[2][MOST_ON_STACK + SLACK];
    shmem_init();
    find_neighbours();
    for (int i = 0; i < 2; i++) {
        buffers[HEAP][i] = symmetric_zeros(sizeof global_buffers[i]);
        buffers[GLOBAL][i] = global_buffers[i];
        buffers[STACK][i] = on_stack[i];
    }
    make_overlapping_groups();
    test_null_with_no_elements();
    test_sizes();
    if (npes <= 5) test_reduction_with_a_remainder();
    test_random_mix();
    test_running_ahead();
    CHECK(all_bytes_are(psync, sizeof psync, 0));
    shmem_finalize();
    return 0;
}
