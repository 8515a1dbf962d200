// Contexts, sessions and completion. With the argument "exhaust", makes contexts until there are no more.
#include "support.h"

static long* inbox;

static shmem_ctx_t create(shmem_team_t team, long options) {
    shmem_ctx_t ctx = SHMEM_CTX_INVALID;
    shmem_team_t owner = SHMEM_TEAM_INVALID;
    CHECK((team == SHMEM_TEAM_WORLD ? shmem_ctx_create(options, &ctx) : shmem_team_create_ctx(team, options, &ctx)) ==
          0);
    CHECK(ctx != SHMEM_CTX_INVALID && ctx != SHMEM_CTX_DEFAULT);
    CHECK(shmem_ctx_get_team(ctx, &owner) == 0 && owner == team);
    return ctx;
}

// shmem_sync_all completes nothing, so the value is there only if the sender completed it.
static void expect_completed(long value) {
    shmem_sync_all();
    CHECK(*inbox == value);
    shmem_sync_all();
}

static void test_options(void) {
    const long bits[] = {SHMEM_CTX_SERIALIZED, SHMEM_CTX_PRIVATE, SHMEM_CTX_NOSTORE};
    for (int i = 0; i < 8; i++) {
        shmem_ctx_t ctx =
            create(SHMEM_TEAM_WORLD, (i & 1 ? bits[0] : 0) | (i & 2 ? bits[1] : 0) | (i & 4 ? bits[2] : 0));
        shmem_ctx_long_p(ctx, inbox, 100, right);
        shmem_ctx_fence(ctx);
        CHECK(shmem_ctx_long_atomic_fetch_add(ctx, inbox, me, right) == 100);
        shmem_ctx_long_atomic_add(ctx, inbox, i, right);
        shmem_ctx_destroy(ctx);
        expect_completed(100 + left + i);
    }
}

static void test_predefined_handles(void) {
    shmem_team_t team = SHMEM_TEAM_INVALID;
    CHECK(shmem_ctx_get_team(SHMEM_CTX_DEFAULT, &team) == 0 && team == SHMEM_TEAM_WORLD);
    CHECK(shmem_ctx_get_team(SHMEM_CTX_INVALID, &team) != 0 && team == SHMEM_TEAM_INVALID);
    shmem_ctx_fence(SHMEM_CTX_INVALID);
    shmem_ctx_quiet(SHMEM_CTX_INVALID);
    shmem_ctx_pe_quiet(SHMEM_CTX_INVALID, &right, 1);
    shmem_ctx_session_start(SHMEM_CTX_INVALID, 0, NULL, 0);
    shmem_ctx_session_stop(SHMEM_CTX_INVALID);
    shmem_ctx_destroy(SHMEM_CTX_INVALID);

    shmem_ctx_long_p(SHMEM_CTX_DEFAULT, inbox, 200 + me, right);
    shmem_quiet();
    expect_completed(200 + left);
}

static void test_quiet_of_one_pe(void) {
    long fetched = 0;
    shmem_long_p(inbox, 300 + me, right);
    shmem_pe_quiet((const int[]){me, right, right}, 3);
    expect_completed(300 + left);
    shmem_long_get_nbi(&fetched, inbox, 1, right);
    shmem_pe_quiet(&right, 1);
    CHECK(fetched == 300 + me);

    shmem_team_t team = reversed_world();
    shmem_ctx_t ctx = create(team, 0);
    const int target = reversed(right);
    shmem_sync_all();
    shmem_ctx_long_p(ctx, inbox, 400 + me, target);
    shmem_ctx_pe_quiet(ctx, &target, 1);
    expect_completed(400 + left);
    shmem_ctx_long_atomic_fetch_nbi(ctx, &fetched, inbox, target);
    shmem_ctx_pe_quiet(ctx, &target, 1);
    CHECK(fetched == 400 + me);
    shmem_sync_all();

    // Destroying a team completes and destroys its contexts.
    shmem_ctx_long_p(ctx, inbox, 500 + me, target);
    shmem_team_destroy(team);
    expect_completed(500 + left);
}

static void test_numbering_in_a_subteam(void) {
    shmem_team_t evens;
    const int size = (npes + 1) / 2;
    *inbox = -1;
    shmem_sync_all();
    CHECK(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 2, size, NULL, 0, &evens) == 0);
    if (me % 2 == 0) {
        shmem_ctx_t ctx = create(evens, SHMEM_CTX_PRIVATE);
        shmem_ctx_long_p(ctx, inbox, me, (me / 2 + 1) % size);
        shmem_ctx_destroy(ctx);
    }
    expect_completed(me % 2 ? -1 : (me / 2 + size - 1) % size * 2);
    shmem_team_destroy(evens);
}

// A session changes no result and no ordering.
static void test_session(shmem_ctx_t ctx) {
    enum { UPDATES = 300 };
    const shmem_ctx_session_config_t too_few = {10};
    shmem_ctx_session_stop(ctx);
    shmem_ctx_session_start(ctx, 0, NULL, 0);
    shmem_ctx_session_start(ctx, SHMEM_CTX_SESSION_BATCH, &too_few, SHMEM_CTX_SESSION_TOTAL_OPS);
    shmem_ctx_long_atomic_set(ctx, inbox, me, right);
    shmem_ctx_fence(ctx);
    for (int i = 0; i < UPDATES; i++) shmem_ctx_long_atomic_inc(ctx, inbox, right);
    shmem_ctx_fence(ctx);
    CHECK(shmem_ctx_long_atomic_fetch(ctx, inbox, right) == me + UPDATES);

    // What is sent inside a session arrives without a quiet.
    shmem_ctx_long_atomic_add(ctx, inbox, 1000, right);
    shmem_long_wait_until(inbox, SHMEM_CMP_EQ, left + UPDATES + 1000);
    shmem_sync_all();
    shmem_ctx_long_atomic_inc(ctx, inbox, right);
    shmem_ctx_session_stop(ctx);
    shmem_ctx_session_stop(ctx);
    shmem_ctx_quiet(ctx);
    expect_completed(left + UPDATES + 1001);
}

static void use_and_destroy(shmem_ctx_t* contexts, size_t count, size_t step) {
    long expected = 0;
    *inbox = 0;
    shmem_sync_all();
    for (size_t i = 0; i < count; i += step) {
        shmem_ctx_long_atomic_add(contexts[i], inbox, (long)i, right);
        expected += (long)i;
    }
    for (size_t i = 0; i < count; i++) shmem_ctx_destroy(contexts[i]);
    expect_completed(expected);
}

static void test_a_thousand(void) {
    static shmem_ctx_t contexts[1000];
    for (size_t i = 0; i < LENGTH(contexts); i++) contexts[i] = create(SHMEM_TEAM_WORLD, i % 2 ? SHMEM_CTX_PRIVATE : 0);
    use_and_destroy(contexts, LENGTH(contexts), 1);
}

static void test_exhaustion(void) {
    static shmem_ctx_t contexts[100000];
    for (int round = 0; round < 2; round++) {
        size_t count = 0;
        while (shmem_ctx_create(0, &contexts[count]) == 0) CHECK(++count < LENGTH(contexts));
        CHECK(count > 60000 && contexts[count] == SHMEM_CTX_INVALID);
        use_and_destroy(contexts, count, 1009);
    }
}

int main(int argc, char** argv) {
    shmem_init();
    find_neighbours();
    inbox = symmetric_zeros(sizeof *inbox);
    if (argc > 1 && strcmp(argv[1], "exhaust") == 0) {
        test_exhaustion();
    } else {
        test_options();
        test_predefined_handles();
        test_quiet_of_one_pe();
        test_numbering_in_a_subteam();
        test_session(SHMEM_CTX_DEFAULT);
        test_session(create(SHMEM_TEAM_WORLD, 0));
        test_a_thousand();
    }
    shmem_finalize();
    return 0;
}
