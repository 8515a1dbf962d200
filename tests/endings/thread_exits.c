/* Ends that involve several threads, signal handlers, or a stdio lock that is never released. */
#include <signal.h>

#include "cases.h"

enum { BIG = 1 << 20, BUSY_US = 50000 };

static long counter, value = 42, lock;
static char* block;
static pthread_barrier_t start_line;

/* Proves that the other PEs, which have already called exit, stay to serve. */
static void read_from_all_late(void) {
    usleep(300000);
    for (int pe = 0; pe < npes; pe++) CHECK(shmem_long_g(&value, pe) == 42);
    say_done(0);
}

/* Which thread exits. */

static void* exit0_now(void* unused) {
    if (me == 0) read_from_all_late();
    return exit(0), unused;
}
static void* exit0_soon(void* unused) { return usleep(BUSY_US), exit0_now(unused); }
static void* exit3_soon(void* unused) { return usleep(BUSY_US), say_done(last), exit(3), unused; }
static void thread_exits_while_main_sleeps(void) { threaded_init(), spawn(exit0_soon, NULL), sleep_forever(); }
static void thread_exits_while_main_waits(void) { threaded_init(), spawn(exit0_soon, NULL), wait_forever(); }
static void thread_exits_after_main_is_gone(void) { threaded_init(), spawn(exit0_soon, NULL), pthread_exit(NULL); }

static void main_goes_during_teardown(void) {
    threaded_init(), spawn(exit0_now, NULL), usleep(10000), pthread_exit(NULL);
}

/* POSIX ends the process when its last thread returns, but the library has threads too. */
static void* work_and_return(void* unused) {
    if (me == 0) read_from_all_late();
    return unused;
}
static void last_thread_returns(void) { threaded_init(), spawn(work_and_return, NULL), pthread_exit(NULL); }
static void* init_and_work(void* unused) { return threaded_init(), work_and_return(unused); }
static void main_goes_while_thread_inits(void) { spawn(init_and_work, NULL), pthread_exit(NULL); }
static void* init_and_return(void* unused) { return threaded_init(), unused; }
static void main_goes_after_thread_of_init(void) {
    pthread_join(spawn(init_and_return, NULL), NULL);
    spawn(work_and_return, NULL), pthread_exit(NULL);
}
static void pthread_exit_after_finalize(void) { init(), say_done(0), shmem_finalize(), pthread_exit(NULL); }

static void thread_fails_while_main_waits(void) {
    threaded_init();
    if (me == last) spawn(exit3_soon, NULL);
    wait_forever();
}

static void* exit0_together(void* unused) { return pthread_barrier_wait(&start_line), exit(0), unused; }

static void two_threads_exit_at_once(void) {
    threaded_init();
    if (me == 0) read_from_all_late();
    pthread_barrier_init(&start_line, NULL, 2);
    spawn(exit0_together, NULL), exit0_together(NULL);
}

static void threads_exit_during_teardown(void) {
    threaded_init();
    if (me == 0) read_from_all_late(), exit(0);
    for (int i = 0; i < 2; i++) spawn(exit0_soon, NULL);
}

static void thread_fails_during_teardown(void) {
    threaded_init();
    if (me != last) sleep_forever();
    spawn(exit3_soon, NULL);
}

static void* global_exit_together(void* unused) {
    return pthread_barrier_wait(&start_line), shmem_global_exit(7), unused;
}

static void two_threads_global_exit(void) {
    threaded_init(), let_others_block();
    if (me != last) sleep_forever();
    say_done(last);
    pthread_barrier_init(&start_line, NULL, 2);
    spawn(global_exit_together, NULL), global_exit_together(NULL);
}

/* What the other threads are doing meanwhile. */

static void* put_and_get(void* own_part) {
    char* part = own_part;
    for (;;) shmem_putmem(part, part + BIG, BIG, next_pe()), shmem_getmem(part + BIG, part + BIG + BIG, BIG, next_pe());
    return NULL;
}

static void* cycle_contexts(void* unused) {
    for (;;) {
        shmem_ctx_t ctx = SHMEM_CTX_INVALID;
        CHECK(shmem_ctx_create(SHMEM_CTX_PRIVATE, &ctx) == 0);
        shmem_ctx_long_atomic_add(ctx, &counter, 1, next_pe());
        shmem_ctx_destroy(ctx);
    }
    return unused;
}

static void* add_without_quiet(void* unused) {
    for (;;) shmem_long_atomic_add(&counter, 1, next_pe());
    return unused;
}

static void* take_lock(void* unused) { return shmem_set_lock(&lock), unused; }

static void threads_in_transfers(void) {
    threaded_init();
    block = shmem_calloc(6, BIG);
    spawn(put_and_get, block), spawn(put_and_get, block + (size_t)3 * BIG);
    usleep(BUSY_US), say_done(0);
}

static void threads_making_contexts(void) {
    threaded_init(), spawn(cycle_contexts, NULL), spawn(cycle_contexts, NULL), usleep(BUSY_US), say_done(0);
}

static void thread_never_quiets(void) { threaded_init(), spawn(add_without_quiet, NULL), usleep(BUSY_US), say_done(0); }

static void thread_queued_for_lock(void) {
    threaded_init();
    if (me == 0) shmem_set_lock(&lock);
    shmem_barrier_all();
    if (me != 0) spawn(take_lock, NULL);
    usleep(BUSY_US), say_done(0);
}

/* A destructor function runs after every exit handler, and so after the teardown. */
static void (*last_words)(void);
__attribute__((destructor)) static void run_last_words(void) {
    if (last_words) last_words();
}

static pthread_t waiter;
static void* wait_in_library(void* unused) { return wait_forever(), unused; }
static void join_waiter(void) { pthread_join(waiter, NULL); }

static void parked_thread_is_joined(void) {
    threaded_init();
    waiter = spawn(wait_in_library, NULL);
    last_words = join_waiter;
    usleep(BUSY_US);
}

static void query_and_release(void) {
    CHECK(shmem_my_pe() == me && shmem_n_pes() == npes && block[0] == 1);
    shmem_quiet(), shmem_barrier_all(), shmem_free(block), shmem_finalize();
    say_done(0);
}

static void calls_after_teardown(void) {
    init();
    block = shmem_calloc(1, 1);
    shmem_char_p(block, 1, next_pe());
    last_words = query_and_release;
}

/* Signal handlers. */

static int status_on_alarm;
static void exit_on_alarm(int signal_number) {
    (void)signal_number;
    exit(status_on_alarm);  // NOLINT(bugprone-signal-handler): programs do, so the library must cope
}
static void exit_soon_with(int status) { status_on_alarm = status, signal(SIGALRM, exit_on_alarm), ualarm(300000, 0); }

static void signal_exit0_outside_call(void) { init(), say_done(0), exit_soon_with(0), sleep_forever(); }

static void signal_exit0_inside_call(void) {
    init();
    if (me != last) sleep_forever();
    exit_soon_with(0), wait_forever();
}

static void signal_exit4_inside_finalize(void) {
    init();
    if (me != last) sleep_forever();
    say_done(last), exit_soon_with(4), shmem_finalize();
}

static void signal_exit4_inside_exit(void) {
    legacy_init();
    if (me != last) sleep_forever();
    say_done(last), exit_soon_with(4);
}

/* A thread in fgets holds its stream's lock, and fflush(NULL) waits for it. */

static void* read_line(void* stream) {
    char line[8];
    return fgets(line, sizeof line, stream) ? stream : NULL;
}

static void buffer_output_beside_reader(int all_write) {
    int ends[2];
    threaded_init();
    FILE* older = fdopen(dup(STDOUT_FILENO), "w"); /* glibc flushes the newest stream first */
    CHECK(older && setvbuf(older, NULL, _IOFBF, BUFSIZ) == 0);
    CHECK(pipe(ends) == 0);
    FILE* silent = fdopen(ends[0], "r");
    spawn(read_line, silent);
    while (ftrylockfile(silent) == 0) funlockfile(silent), usleep(1000);
    if (all_write || me == last) fputs("done\n", older);
    let_others_block();
}

static void exit0_beside_fgets(void) { buffer_output_beside_reader(1); }

static void exit3_beside_fgets(void) {
    buffer_output_beside_reader(0);
    if (me == last) exit(3);
    sleep_forever();
}

static void global_exit_beside_fgets(void) {
    buffer_output_beside_reader(1);
    if (me == last) shmem_global_exit(7);
    if (me % 2 == 0) wait_forever();
    sleep_forever();
}

static void* hold_stdout(void* unused) {
    return flockfile(stdout), pthread_barrier_wait(&start_line), sleep_forever(), unused;
}

static void global_exit_with_stdout_locked(void) {
    threaded_init();
    pthread_barrier_init(&start_line, NULL, 2);
    spawn(hold_stdout, NULL), pthread_barrier_wait(&start_line), let_others_block();
    if (me == last) shmem_global_exit(7);
    sleep_forever();
}

static const struct Case cases[] = {
    CASE(thread_exits_while_main_sleeps),
    CASE(thread_exits_while_main_waits),
    CASE(thread_exits_after_main_is_gone),
    CASE(main_goes_during_teardown),
    CASE(last_thread_returns),
    CASE(main_goes_while_thread_inits),
    CASE(main_goes_after_thread_of_init),
    CASE(pthread_exit_after_finalize),
    CASE(thread_fails_while_main_waits),
    CASE(two_threads_exit_at_once),
    CASE(threads_exit_during_teardown),
    CASE(thread_fails_during_teardown),
    CASE(two_threads_global_exit),
    CASE(threads_in_transfers),
    CASE(threads_making_contexts),
    CASE(thread_never_quiets),
    CASE(thread_queued_for_lock),
    CASE(parked_thread_is_joined),
    CASE(calls_after_teardown),
    CASE(signal_exit0_outside_call),
    CASE(signal_exit0_inside_call),
    CASE(signal_exit4_inside_finalize),
    CASE(signal_exit4_inside_exit),
    CASE(exit0_beside_fgets),
    CASE(exit3_beside_fgets),
    CASE(global_exit_beside_fgets),
    CASE(global_exit_with_stdout_locked),
    {NULL, NULL},
};

int main(int argc, char** argv) { return run_case(cases, argc, argv); }
