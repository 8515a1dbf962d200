#include "shmem/watch/wakers.h"

#include <pthread.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "common/base/bits.h"
#include "common/launch/foreign_mpi.h"
#include "common/system/resources.h"
#include "common/threads/threads.h"
#include "shmem/watch/fatal_signals.h"
#include "shmem/watch/thread_census.h"

namespace quietus {
namespace {

// The kernel counts the processes that have a System V segment attached. A fork adds one, and exec or exit takes it
// away, just as for the heap. The segment is marked for removal at once, so it goes with the last of them.
constexpr int never_forked = -2;
std::atomic<int> fork_counter{never_forked};

void create_fork_counter() {
    int expected = never_forked;
    if (!fork_counter.compare_exchange_strong(expected, -1)) return;
    const int segment = shmget(IPC_PRIVATE, 1, S_IRUSR);
    if (segment < 0) return;
    shmat(segment, nullptr, SHM_RDONLY);
    shmctl(segment, IPC_RMID, nullptr);
    fork_counter = segment;
}

bool has_descendants() {
    shmid_ds segment{};
    if (fork_counter != never_forked && (shmctl(fork_counter, IPC_STAT, &segment) != 0 || segment.shm_nattch > 1))
        return true;
    siginfo_t child{};
    return waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0 && child.si_pid == 0;
}

bool has_timers() {
    for (const auto which : {ITIMER_REAL, ITIMER_VIRTUAL, ITIMER_PROF}) {
        itimerval timer{};
        if (getitimer(which, &timer) == 0 && timerisset(&timer.it_value)) return true;
    }
    return !small_file("/proc/self/timers").empty();
}

}  // namespace

const char* describe(Waker waker) {
    switch (waker) {
        case Waker::signal_handler: return "has a signal handler";
        case Waker::mpi: return "uses MPI";
        case Waker::thread: return "has another thread";
        case Waker::timer: return "has a timer running";
        case Waker::child: return "has started a process";
        case Waker::transfer: return "has a transfer under way";
        case Waker::none: break;
    }
    return "";
}

void track_forks() {
    static bool is_tracking = false;
    if (!std::exchange(is_tracking, true)) pthread_atfork(create_fork_counter, nullptr, nullptr);
}

Waker WakerSearch::find(std::span<const int> waiting) {
    if (!other_threads_stay_idle(waiting)) return Waker::thread;
    if (has_timers()) return Waker::timer;
    if (has_descendants()) return Waker::child;
    if (mpi_is_running()) return Waker::mpi;
    return program_handles_signals() ? Waker::signal_handler : Waker::none;
}

// Threads that wake each other in turn can all be caught asleep, so one look is not enough.
bool WakerSearch::other_threads_stay_idle(std::span<const int> waiting) {
    const std::vector<int> threads = program_threads();
    uint64_t idle_threads = 0;
    for (const int id : threads) {
        if (std::find(waiting.begin(), waiting.end(), id) != waiting.end()) continue;
        const std::optional<uint64_t> sleeps = sleeps_of_idle_thread(id);
        if (!sleeps) return false;
        idle_threads = mix(mix(idle_threads, id), *sleeps);
    }
    return !threads.empty() && std::exchange(idle_threads_, idle_threads) == idle_threads;
}

}  // namespace quietus
