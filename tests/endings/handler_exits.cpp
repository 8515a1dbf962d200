// Ends that involve C++ destructors, exit handlers, nested initialization or a forked child.
#include <sys/wait.h>

#include <array>

#include "cases.h"
#include "child.h"

namespace {

long value = 42;
long* block;

// Runs `action` when it is destroyed.
struct AtDestruction {
    void (*action)() = nullptr;
    AtDestruction() = default;
    AtDestruction(const AtDestruction&) = delete;
    AtDestruction& operator=(const AtDestruction&) = delete;
    ~AtDestruction() {
        if (action != nullptr) action();
    }
};

AtDestruction built_before_init;
thread_local AtDestruction of_this_thread;

AtDestruction& built_after_init() {
    static AtDestruction object;
    return object;
}

void allocate() { block = static_cast<long*>(shmem_calloc(2, sizeof(long))); }

void communicate_and_free() {
    shmem_long_p(&block[0], me + 1, next_pe());
    shmem_long_atomic_inc(&block[1], 0);
    shmem_barrier_all();
    CHECK(block[0] == (me + last) % npes + 1);
    CHECK(shmem_long_g(&block[1], 0) == npes && shmem_long_g(&value, last) == 42);
    shmem_free(block);
    say_done(0);
}
void communicate_and_finalize() { communicate_and_free(), shmem_finalize(); }
void free_and_finalize() { shmem_free(block), shmem_finalize(), say_done(0); }

void early_object_finalizes() { init(), allocate(), built_before_init.action = communicate_and_finalize; }
void late_object_finalizes() { init(), allocate(), built_after_init().action = communicate_and_finalize; }
void thread_local_finalizes() { init(), allocate(), of_this_thread.action = communicate_and_finalize; }
void early_object_communicates() { init(), allocate(), built_before_init.action = communicate_and_free; }
void legacy_early_object() { legacy_init(), allocate(), built_before_init.action = communicate_and_free; }
void legacy_late_object() { legacy_init(), allocate(), built_after_init().action = communicate_and_finalize; }
void object_frees_after_finalize() {
    init(), allocate(), built_before_init.action = free_and_finalize, shmem_finalize();
}

// glibc hands main's arguments to constructor functions too.
[[gnu::constructor]] void before_main(int argc, char** argv) {
    if (argc == 2 && strcmp(argv[1], "init_before_main") == 0) init(), allocate();
}
void init_before_main() { built_before_init.action = communicate_and_finalize; }

void exit6() { say_done(last), exit(6); }
void global_exit7() { say_done(last), shmem_global_exit(7); }

void handler_changes_status() {
    init(), let_others_block();
    if (me == last) atexit(exit6);
}

void handler_calls_global_exit() {
    init(), let_others_block();
    if (me != last) wait_forever();
    atexit(global_exit7);
}

// The program's handler runs before the library can learn the status, and waits for PEs that never come.
void failure_with_finalize_in_handler() {
    init(), atexit(shmem_finalize), let_others_block();
    if (me == last) say_done(last), exit(3);
    wait_forever();
}

void global_exit_while_others_leave() {
    init(), say_done(me), let_others_block();
    if (me == last) shmem_global_exit(7);
    if (me % 2 == 0) shmem_finalize();
}

void failure_after_finalize() {
    init(), shmem_finalize();
    if (me == last) exit(1);
    usleep(700000), say_done(0);
}

void nested_inits() {
    int initialized = 0;
    init(), allocate(), shmem_init(), threaded_init();
    for (long depth = 3; depth > 1; depth--) {
        shmem_long_p(&block[depth - 2], depth, next_pe());
        shmem_finalize();  // an inner one is a barrier
        shmem_query_initialized(&initialized);
        CHECK(initialized && block[depth - 2] == depth);
    }
    shmem_finalize();
    shmem_query_initialized(&initialized);
    CHECK(!initialized);
    say_done(0);
}

void nested_init_left_open() { init(), init(), allocate(), shmem_finalize(), communicate_and_free(); }
void second_init_left_open() { init(), shmem_finalize(), legacy_init(), allocate(), communicate_and_free(); }

void second_init_fails() {
    init(), shmem_finalize(), init(), let_others_block();
    if (me == last) say_done(last), exit(3);
    shmem_barrier_all();
}

// The others' first connection to the failed PE is refused.
void failure_before_others_connect() {
    init();
    if (me == last) say_done(last), exit(3);
    usleep(300 * me);
    shmem_long_g(&never_set, last);
    wait_forever();
}

int status_of_child(void (*body)()) {
    int status = 0;
    if (fork_child() == 0) body(), exit(0);
    CHECK(wait(&status) > 0 && WIFEXITED(status));
    return WEXITSTATUS(status);
}

void forked_child_fails() {
    init(), allocate();
    CHECK(status_of_child([] { exit(3); }) == 3);
    communicate_and_finalize();
}

void forked_child_calls() {
    init(), allocate();
    CHECK(status_of_child(shmem_barrier_all) == 1);
    communicate_and_finalize();
}

}  // namespace

int main(int argc, char** argv) {
    const std::array<Case, 21> cases = {{
        CASE(early_object_finalizes),
        CASE(late_object_finalizes),
        CASE(thread_local_finalizes),
        CASE(early_object_communicates),
        CASE(legacy_early_object),
        CASE(legacy_late_object),
        CASE(object_frees_after_finalize),
        CASE(init_before_main),
        CASE(handler_changes_status),
        CASE(handler_calls_global_exit),
        CASE(failure_with_finalize_in_handler),
        CASE(global_exit_while_others_leave),
        CASE(failure_after_finalize),
        CASE(nested_inits),
        CASE(nested_init_left_open),
        CASE(second_init_left_open),
        CASE(second_init_fails),
        CASE(failure_before_others_connect),
        CASE(forked_child_fails),
        CASE(forked_child_calls),
        {nullptr, nullptr},
    }};
    return run_case(cases.data(), argc, argv);
}
