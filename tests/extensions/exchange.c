// The exchange of uneven parts: random counts on three teams, refusals, and every type.
#include <shmemx.h>

#include "../api/routines/expand.h"

enum { MOST_MEMBERS = 16, LARGEST_PART = 700 << 10, UNTOUCHED = 0x5a };

static size_t part_size(uint64_t round, int from, int to, size_t largest) {
    uint64_t state = mix(round) + (uint64_t)from * 1000 + (uint64_t)to * 10;
    return random_below(&state, 4) == 0 ? 0 : random_size(&state, largest);
}

static uint64_t part_seed(uint64_t round, int from, int to) {
    return (round * MOST_MEMBERS + from) * MOST_MEMBERS + to;
}

// The member `tight`, if any, offers one byte too few.
static void exchange_bytes(shmem_team_t team, char* dest, char* source, uint64_t round, size_t largest, int tight) {
    const int rank = shmem_team_my_pe(team), size = shmem_team_n_pes(team);
    size_t counts[MOST_MEMBERS], received[MOST_MEMBERS], sent = 0, total = 0, tight_total = 0;
    for (int i = 0; i < size; i++) {
        total += part_size(round, i, rank, largest);
        tight_total += tight >= 0 ? part_size(round, i, tight, largest) : 0;
    }
    memset(dest, UNTOUCHED, total + 1);
    for (int i = 0; i < size; sent += counts[i++]) {
        counts[i] = part_size(round, rank, i, largest);
        fill_pattern(source + sent, counts[i], part_seed(round, rank, i));
    }
    const int is_refused = tight_total > 0;
    const int status = shmemx_exchangemem(team, dest, total - (is_refused && rank == tight), received, source, counts);
    CHECK((status != 0) == is_refused);
    if (source != dest) memset(source, 0, sent);  // it is ours again
    size_t at = 0;
    for (int i = 0; i < size; at += received[i++]) {
        CHECK(received[i] == part_size(round, i, rank, largest));
        CHECK(is_refused || has_pattern(dest + at, received[i], part_seed(round, i, rank)));
    }
    CHECK(!is_refused || all_bytes_are(dest, total, UNTOUCHED));
    CHECK(source == dest || dest[total] == UNTOUCHED);
}

static void random_parts(shmem_team_t team, char* dest, char* source) {
    if (team == SHMEM_TEAM_INVALID) return;
    for (int round = 0; round < 12; round++) {
        const size_t largest = round % 3 == 0 ? LARGEST_PART : 3000;
        exchange_bytes(team, dest, source, round, largest, -1);
        exchange_bytes(team, dest, source, round, largest, round % shmem_team_n_pes(team));
    }
    exchange_bytes(team, dest, dest, 99, 100 * KIB, -1);
}

// Each PE sends `to + 1` elements to PE `to`. The counts are overwritten with what arrives.
#define CHECK_TYPE(EXCHANGE, TYPE)                                                                   \
    {                                                                                                \
        static TYPE dest[MOST_MEMBERS * MOST_MEMBERS];                                               \
        TYPE source[MOST_MEMBERS * MOST_MEMBERS];                                                    \
        size_t counts[MOST_MEMBERS], at = 0;                                                         \
        for (int to = 0; to < npes; to++) {                                                          \
            counts[to] = to + 1;                                                                     \
            for (int i = 0; i <= to; i++) source[at++] = (TYPE)(me * 7 + i);                         \
        }                                                                                            \
        CHECK(EXCHANGE(SHMEM_TEAM_WORLD, dest, (size_t)npes*(me + 1), counts, source, counts) == 0); \
        for (int from = 0; from < npes; from++) {                                                    \
            CHECK(counts[from] == (size_t)me + 1);                                                   \
            for (int i = 0; i <= me; i++) CHECK(dest[from * (me + 1) + i] == (TYPE)(from * 7 + i));  \
        }                                                                                            \
    }
#define DEFINE_CHECK(TYPENAME, TYPE)                   \
    static void check_##TYPENAME(void) {               \
        CHECK_TYPE(shmemx_##TYPENAME##_exchange, TYPE) \
        CHECK_TYPE(shmemx_exchange, TYPE)              \
    }
#define CALL_CHECK(TYPENAME, TYPE) check_##TYPENAME();
FOR_TYPES(QUIETUS_EVERY_RMA, DEFINE_CHECK)

static void nothing_at_all(void) {
    size_t counts[MOST_MEMBERS] = {0}, received[MOST_MEMBERS];
    memset(received, 1, sizeof received);
    CHECK(shmemx_int_exchange(SHMEM_TEAM_WORLD, NULL, 0, received, NULL, counts) == 0);
    CHECK(all_bytes_are(received, npes * sizeof *received, 0));
}

int main(void) {
    shmem_init();
    find_neighbours();
    CHECK(npes <= MOST_MEMBERS);
    const size_t room = (size_t)npes * LARGEST_PART + 1;
    char* dest = symmetric_zeros(room);
    char* source = malloc(room);
    char* private_dest = malloc(room);
    CHECK(source && private_dest);
    shmem_team_t evens = SHMEM_TEAM_INVALID;
    CHECK(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 2, (npes + 1) / 2, NULL, 0, &evens) == 0);

    random_parts(SHMEM_TEAM_WORLD, dest, source);
    random_parts(reversed_world(), private_dest, source);
    random_parts(evens, dest, source);
    nothing_at_all();
    FOR_TYPES(QUIETUS_EVERY_RMA, CALL_CHECK)

    free(source);
    free(private_dest);
    shmem_finalize();
    return 0;
}
