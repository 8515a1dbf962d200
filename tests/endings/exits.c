/* Thirty ways for a job to end. */
#include <signal.h>
#include <sys/wait.h>

#include "cases.h"
#include "child.h"

enum { BIG = 1 << 22 };

static long counter, value = 42, lock;
static char* block;

/* Orderly ends. */

static void plain(void) { init(), say_done(0), shmem_finalize(); }
static void legacy_return(void) { legacy_init(), say_done(0); }
static void legacy_exit0(void) { legacy_init(), say_done(0), exit(0); }
static void legacy_and_finalize(void) { legacy_init(), say_done(0), shmem_finalize(); }
static void forgot_finalize(void) { init(), say_done(0); }

static void legacy_late_reader(void) {
    legacy_init();
    if (me != 0) return;
    usleep(300000);
    for (int pe = 0; pe < npes; pe++) CHECK(shmem_long_g(&value, pe) == 42);
    say_done(0);
}

static void report_counter(void) {
    if (counter == 1000L * npes) say_done(0);
}

static void legacy_inflight(void) {
    atexit(report_counter); /* registered first, so it runs after the implicit finalize */
    legacy_init();
    shmem_barrier_all();
    for (int i = 0; i < 1000; i++) shmem_long_atomic_add(&counter, 1, 0);
}

static void unflushed_contexts(void) {
    init();
    for (int c = 0; c < 4; c++) {
        shmem_ctx_t ctx = SHMEM_CTX_INVALID;
        CHECK(shmem_ctx_create(0, &ctx) == 0);
        for (int i = 0; i < 250; i++) shmem_ctx_long_atomic_add(ctx, &counter, 1, 0);
    }
    shmem_finalize();
    report_counter();
}

static void leaked_handles(void) {
    shmem_ctx_t idle = SHMEM_CTX_INVALID;
    shmem_ctx_t live = SHMEM_CTX_INVALID;
    init();
    block = shmem_malloc((size_t)2 * BIG);
    CHECK(block && shmem_ctx_create(0, &idle) == 0 && shmem_ctx_create(0, &live) == 0);
    shmem_ctx_destroy(idle);
    shmem_ctx_putmem_nbi(live, block, block + BIG, BIG, next_pe());
    if (me == 0) shmem_set_lock(&lock);
    say_done(0);
    shmem_finalize();
}

static void clean_up(void) {
    shmem_char_p(block, 1, next_pe());
    shmem_barrier_all();
    if (block[0] == 1) say_done(0);
    shmem_free(block), shmem_finalize();
}
static void finalize_in_early_handler(void) { atexit(clean_up), init(), block = shmem_calloc(1, 8); }
static void finalize_in_late_handler(void) { init(), atexit(shmem_finalize), say_done(0); }

static void forked_child_exits(void) {
    int status = -1;
    legacy_init();
    if (fork_child() == 0) value = -1, exit(0);
    CHECK(wait(&status) > 0 && status == 0);
    CHECK(system("true") == 0);
    shmem_barrier_all();
    CHECK(value == 42 && shmem_long_g(&value, last) == 42);
    say_done(0);
}

static void* hammer(void* unused) {
    for (;;) shmem_long_atomic_fetch_inc(&counter, next_pe());
    return unused;
}
static void* sleeper(void* unused) { return wait_forever(), unused; }
static void thread_in_call(void) { threaded_init(), spawn(hammer, NULL), usleep(50000), say_done(0); }
static void thread_in_wait(void) { threaded_init(), spawn(sleeper, NULL), usleep(50000), say_done(0); }

/* Ends that one PE forces while the others are blocked. */

static void exit3_in_barrier(void) {
    init(), let_others_block();
    if (me == last) say_done(last), exit(3);
    shmem_barrier_all();
}

static void legacy_exit3(void) {
    legacy_init(), let_others_block();
    if (me == last) say_done(last), exit(3);
}

static void global_exit_with(int status) {
    init(), let_others_block();
    if (me == last) say_done(last), shmem_global_exit(status);
    wait_forever();
}
static void global_exit0(void) { global_exit_with(0); }
static void global_exit7(void) { global_exit_with(7); }
static void global_exit_all(void) { init(), shmem_barrier_all(), shmem_global_exit(5); }

static void global_exit_busy(void) {
    init(), let_others_block();
    if (me == last) say_done(last), shmem_global_exit(7);
    for (volatile long spin = 0;; spin++) continue;
}

static void killed_holding_lock(void) {
    init();
    if (me == last) shmem_set_lock(&lock);
    let_others_block();
    if (me == last) raise(SIGKILL);
    shmem_set_lock(&lock);
}

static void aborted(void) {
    legacy_init(), let_others_block();
    if (me == last) abort();
    shmem_barrier_all();
}

static void exit_now(int signal_number) {
    (void)signal_number;
    exit(1);  // NOLINT(bugprone-signal-handler): programs do, so the library must cope
}

static void exit_inside_call(void) {
    threaded_init(), let_others_block();
    if (me != last) wait_forever();
    signal(SIGALRM, exit_now), ualarm(50000, 0);
    for (;;) shmem_long_atomic_fetch_inc(&counter, 0), shmem_quiet();
}

/* Wrong programs: they must end with a message, not hang or crash. */

static void vanishes(void) {
    init(), let_others_block();
    if (me == last) _exit(0);
    shmem_barrier_all(), shmem_finalize();
}

static void leaves_before_barrier(void) {
    legacy_init(), let_others_block();
    if (me != last) shmem_barrier_all(), shmem_barrier_all();
}

static void leaves_before_flag(void) {
    legacy_init(), let_others_block();
    if (me == 0) wait_forever();
}

static void call_after_finalize(void) { init(), shmem_finalize(), shmem_long_p(&value, 1, last); }
static void call_before_init(void) { shmem_long_p(&value, 1, 0); }
static void bad_pe(void) { init(), shmem_long_p(&value, 1, npes), shmem_finalize(); }

static void stack_target(void) {
    long on_stack = 0;
    init(), shmem_long_p(&on_stack, 1, last), shmem_finalize();
}

static const struct Case cases[] = {
    CASE(plain),
    CASE(legacy_return),
    CASE(legacy_exit0),
    CASE(legacy_and_finalize),
    CASE(forgot_finalize),
    CASE(legacy_late_reader),
    CASE(legacy_inflight),
    CASE(unflushed_contexts),
    CASE(leaked_handles),
    CASE(finalize_in_early_handler),
    CASE(finalize_in_late_handler),
    CASE(forked_child_exits),
    CASE(thread_in_call),
    CASE(thread_in_wait),
    CASE(exit3_in_barrier),
    CASE(legacy_exit3),
    CASE(global_exit0),
    CASE(global_exit7),
    CASE(global_exit_all),
    CASE(global_exit_busy),
    CASE(killed_holding_lock),
    CASE(aborted),
    CASE(exit_inside_call),
    CASE(vanishes),
    CASE(leaves_before_barrier),
    CASE(leaves_before_flag),
    CASE(call_after_finalize),
    CASE(call_before_init),
    CASE(bad_pe),
    CASE(stack_target),
    {NULL, NULL},
};

int main(int argc, char** argv) { return run_case(cases, argc, argv); }
