// Teams. With the argument "exhaust", makes them until there are no more.
#include "support.h"

// `team` must hold the world's PEs start, start + stride and so on, or be invalid on a PE that is not one of them.
static void check_team(shmem_team_t team, int start, int stride, int size) {
    int rank = -1;
    for (int i = 0; i < size; i++) rank = start + i * stride == me ? i : rank;
    CHECK((team == SHMEM_TEAM_INVALID) == (rank == -1));
    CHECK(shmem_team_my_pe(team) == rank && shmem_team_n_pes(team) == (rank == -1 ? -1 : size));
    CHECK(shmem_team_translate_pe(SHMEM_TEAM_WORLD, me, team) == rank);
    if (rank == -1) return;

    int* members = malloc(size * sizeof *members);
    CHECK(shmem_int_fcollect(team, members, &me, 1) == 0);
    for (int i = 0; i < size; i++) {
        CHECK(members[i] == start + i * stride);
        CHECK(shmem_team_translate_pe(team, i, SHMEM_TEAM_WORLD) == members[i]);
        CHECK(shmem_team_translate_pe(SHMEM_TEAM_WORLD, members[i], team) == i);
    }
    free(members);
    int strangers = 0;
    for (int pe = 0; pe < npes; pe++) strangers += shmem_team_translate_pe(SHMEM_TEAM_WORLD, pe, team) == -1;
    CHECK(strangers == npes - size);
    CHECK(shmem_team_translate_pe(team, size, SHMEM_TEAM_WORLD) == -1);
    CHECK(shmem_team_translate_pe(team, -1, SHMEM_TEAM_WORLD) == -1);
    CHECK(shmem_team_sync(team) == 0);
}

static shmem_team_t split(shmem_team_t parent, int start, int stride, int size) {
    shmem_team_t team = SHMEM_TEAM_WORLD;
    CHECK(shmem_team_split_strided(parent, start, stride, size, NULL, 0, &team) == 0);
    return team;
}

static void check_split_fails(shmem_team_t parent, int start, int stride, int size) {
    shmem_team_t team = SHMEM_TEAM_WORLD;
    CHECK(shmem_team_split_strided(parent, start, stride, size, NULL, 0, &team) != 0 && team == SHMEM_TEAM_INVALID);
}

static void test_predefined(void) {
    check_team(SHMEM_TEAM_WORLD, 0, 1, npes);
    const char* direct = getenv("SHMEM_DIRECT");
    const int alone = direct && strcmp(direct, "off") == 0;
    check_team(SHMEM_TEAM_SHARED, alone ? me : 0, 1, alone ? 1 : npes);
    const int last = shmem_team_n_pes(SHMEM_TEAM_SHARED) - 1;
    shmem_team_t child = split(SHMEM_TEAM_SHARED, last, -1, last + 1);
    check_team(child, alone ? me : last, -1, last + 1);
    shmem_team_destroy(child);
}

static void test_every_triplet(void) {
    for (int start = 0; start < npes; start++) {
        for (int stride = -3; stride <= 3; stride++) {
            for (int size = 1; size <= (stride == 0 ? 1 : npes + 1); size++) {
                const int last = start + (size - 1) * stride;
                if (last < 0 || last >= npes) {
                    check_split_fails(SHMEM_TEAM_WORLD, start, stride, size);
                    break;
                }
                shmem_team_t team = split(SHMEM_TEAM_WORLD, start, stride, size);
                check_team(team, start, stride, size);
                shmem_team_destroy(team);
            }
        }
    }
    check_split_fails(SHMEM_TEAM_WORLD, -1, 1, 1);
    check_split_fails(SHMEM_TEAM_WORLD, npes, 1, 1);
    check_split_fails(SHMEM_TEAM_WORLD, 0, 1, -1);
    check_split_fails(SHMEM_TEAM_WORLD, 0, 1 << 30, 5);  // the last member's number wraps to 0

    shmem_team_t empty = SHMEM_TEAM_WORLD;
    shmem_team_split_strided(SHMEM_TEAM_WORLD, npes, 1, 0, NULL, 0, &empty);
    CHECK(empty == SHMEM_TEAM_INVALID);
}

// Each team is every other member of the one before, backwards, and outlives its parent.
static void test_nesting(void) {
    shmem_team_t team = reversed_world();
    int start = npes - 1, stride = -1, size = npes;
    for (int depth = 0; depth < 4 && team != SHMEM_TEAM_INVALID; depth++) {
        shmem_team_t child = split(team, size - 1, -2, (size + 1) / 2);
        if (child != SHMEM_TEAM_INVALID) CHECK(shmem_team_translate_pe(child, 0, team) == size - 1);
        shmem_team_destroy(team);
        start += (size - 1) * stride;
        stride *= -2;
        size = (size + 1) / 2;
        check_team(team = child, start, stride, size);
    }
    shmem_team_destroy(team);
}

static int contexts_of(shmem_team_t team) {
    shmem_team_config_t config = {-1};
    CHECK(shmem_team_get_config(team, 0, NULL) == 0);
    CHECK(shmem_team_get_config(team, 0, &config) == 0 && config.num_contexts == -1);
    CHECK(shmem_team_get_config(team, SHMEM_TEAM_NUM_CONTEXTS, &config) == 0);
    return config.num_contexts;
}

static void test_grids(void) {
    const shmem_team_config_t two = {2}, three = {3};
    shmem_team_t parent = reversed_world();
    const int rank = reversed(me);
    for (int xrange = 1; xrange <= npes + 1; xrange++) {
        shmem_team_t row, column;
        const long mask = xrange % 2 ? SHMEM_TEAM_NUM_CONTEXTS : 0;
        CHECK(shmem_team_split_2d(parent, xrange, &two, SHMEM_TEAM_NUM_CONTEXTS, &row, &three, mask, &column) == 0);
        const int x = rank % xrange, first = rank - x;
        check_team(row, reversed(first), -1, first + xrange <= npes ? xrange : npes - first);
        check_team(column, reversed(x), -xrange, (npes - x + xrange - 1) / xrange);
        CHECK(contexts_of(row) == 2 && contexts_of(column) == (mask ? 3 : 0));
        shmem_team_destroy(row);
        shmem_team_destroy(column);
    }
    shmem_team_destroy(parent);
}

static void test_configuration(void) {
    const shmem_team_config_t config = {7};
    for (long mask = 0; mask <= SHMEM_TEAM_NUM_CONTEXTS; mask += SHMEM_TEAM_NUM_CONTEXTS) {
        shmem_team_t team;
        CHECK(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, npes, &config, mask, &team) == 0);
        CHECK(contexts_of(team) == (mask ? 7 : 0));
        shmem_team_destroy(team);
    }
}

static void test_invalid_team(void) {
    shmem_team_t row = SHMEM_TEAM_WORLD, column = SHMEM_TEAM_WORLD;
    shmem_team_config_t config;
    shmem_ctx_t ctx = SHMEM_CTX_DEFAULT;
    check_split_fails(SHMEM_TEAM_INVALID, 0, 1, 1);
    CHECK(shmem_team_split_2d(SHMEM_TEAM_INVALID, 1, NULL, 0, &row, NULL, 0, &column) != 0);
    CHECK(row == SHMEM_TEAM_INVALID && column == SHMEM_TEAM_INVALID);
    CHECK(shmem_team_get_config(SHMEM_TEAM_INVALID, SHMEM_TEAM_NUM_CONTEXTS, &config) != 0);
    CHECK(shmem_team_create_ctx(SHMEM_TEAM_INVALID, 0, &ctx) != 0 && ctx == SHMEM_CTX_INVALID);
    CHECK(shmem_team_translate_pe(SHMEM_TEAM_INVALID, 0, SHMEM_TEAM_WORLD) == -1);
    shmem_team_destroy(SHMEM_TEAM_INVALID);
}

static void check_sum(shmem_team_t team, long salt) {
    static long mine, sum;
    const long size = shmem_team_n_pes(team);
    mine = salt + shmem_team_my_pe(team);
    CHECK(shmem_long_sum_reduce(team, &sum, &mine, 1) == 0 && sum == size * salt + size * (size - 1) / 2);
}

// Every third team leaves out PE 0, so the PEs do not hold the same set of teams.
static void test_a_thousand(void) {
    static shmem_team_t teams[1000];
    for (size_t i = 0; i < LENGTH(teams); i++) {
        teams[i] = split(SHMEM_TEAM_WORLD, npes - 1, -1, i % 3 == 0 && npes > 1 ? npes - 1 : npes);
    }
    for (size_t i = 0; i < LENGTH(teams); i++) {
        if (i % 10 == 9 && teams[i] != SHMEM_TEAM_INVALID) check_sum(teams[i], (long)i);
        shmem_team_destroy(teams[i]);
    }
}

static void test_exhaustion(void) {
    static shmem_team_t teams[100000];
    size_t count = 0;
    while (shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, npes, NULL, 0, &teams[count]) == 0) {
        CHECK(++count < LENGTH(teams));
    }
    CHECK(count > 60000 && teams[count] == SHMEM_TEAM_INVALID && same_on_every_pe(count));
    check_sum(teams[count - 1], 1);

    // With room for one team, a grid fails whole and leaves that room.
    shmem_team_t row, column;
    shmem_team_destroy(teams[0]);
    CHECK(shmem_team_split_2d(SHMEM_TEAM_WORLD, 1, NULL, 0, &row, NULL, 0, &column) != 0);
    CHECK(row == SHMEM_TEAM_INVALID && column == SHMEM_TEAM_INVALID);
    check_team(reversed_world(), npes - 1, -1, npes);
}

int main(int argc, char** argv) {
    shmem_init();
    find_neighbours();
    if (argc > 1 && strcmp(argv[1], "exhaust") == 0) {
        test_exhaustion();
    } else {
        test_predefined();
        test_every_triplet();
        test_nesting();
        test_grids();
        test_configuration();
        test_invalid_team();
        test_a_thousand();
    }
    shmem_finalize();
    return 0;
}
