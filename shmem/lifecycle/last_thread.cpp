#include "shmem/lifecycle/last_thread.h"

#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>

#include "common/system/clock.h"
#include "common/system/signal_block.h"
#include "common/threads/stack_room.h"
#include "shmem/lifecycle/runtime.h"
#include "shmem/watch/thread_census.h"

namespace quietus {
namespace {

constexpr uint64_t look_interval = 50 * millisecond;
// The main thread often leaves just as the thread that it has made calls init.
constexpr uint64_t wait_for_init = 100 * millisecond;

std::atomic<bool> has_heir{false};     // a thread that waits for the program's last one to end, and then calls exit
std::atomic<pid_t> staying_thread{0};  // the main thread, once it does the heir's work

// Teardown still uses UCX when it has stopped the threads.
bool library_is_active() { return has_library_threads() || is_tearing_down(); }

void* outlive_the_program(void* /*unused*/) {
    for (; library_is_active() && (staying_thread == 0 || staying_thread == gettid()); sleep_for(look_interval)) {
        if (program_threads().size() == 1) exit(EXIT_SUCCESS);
    }
    has_heir = false;
    return nullptr;
}

// UCX and the launchers' clients look for libraries that may be absent. glibc frees its record of such a failure for
// every thread but the main one, or once dlerror has nothing left to report.
void release_loader_error() {
    while (dlerror() != nullptr) continue;
}

// /proc/net goes with the main thread, and UCX reads it for each new worker and connection.
bool main_thread_is_needed() {
    sleep_until([] { return phase() != Phase::before_init || program_threads().size() == 1; }, wait_for_init);
    while (phase() == Phase::starting) sleep_for(millisecond);
    return library_is_active() && current_runtime != nullptr && runtime().fabric.uses_ucx();
}

void on_thread_exit(void* /*unused*/) {
    release_loader_error();
    const SignalBlock block;
    if (gettid() == getpid() && main_thread_is_needed()) {
        staying_thread = gettid();
        outlive_the_program(nullptr);
        staying_thread = 0;
    }
    if (!library_is_active() || has_heir.exchange(true)) return;
    pthread_t heir{};
    if (const StackRoom room; pthread_create(&heir, nullptr, outlive_the_program, nullptr) != 0) {
        outlive_the_program(nullptr);
    } else {
        pthread_detach(heir);
    }
}

}  // namespace

void exit_after_last_thread() {
    static pthread_key_t key;
    static const bool has_key = pthread_key_create(&key, on_thread_exit) == 0;
    if (has_key) pthread_setspecific(key, &key);
}

}  // namespace quietus
