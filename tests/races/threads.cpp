// Order between the threads of a PE. One thread's put is completed only by a quiet that is ordered after it.
#include <omp.h>
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <condition_variable>
#include <future>
#include <mutex>
#include <shared_mutex>
#include <thread>
#include <vector>

#include "pairs.h"

long x;

static void put() { shmem_long_p(&x, 1, 1); }  // always races

// Every racy program differs from its twin in that nothing orders the quiet after the put. It still comes later.
static std::atomic<bool>& has_put = []() -> std::atomic<bool>& {
    auto* flag = new std::atomic<bool>(false);
    USE(flag);  // or Clang makes it a global variable, whose atomics always give order
    return *flag;
}();
static void put_and_tell_unseen() {
    put();
    has_put.store(true, std::memory_order_relaxed);
}
static void wait_unseen() {
    while (!has_put.load(std::memory_order_relaxed)) sched_yield();
}

template <class Threads>
static void on_pe_0(const Threads& threads) {
    if (me == 0) threads();
    shmem_sync_all();
    if (me == 1) USE(x);  // always races
}

// `tell` follows the put on one thread, and `learn` precedes the quiet on another.
template <class Tell, class Learn>
static void hand_over(const Tell& tell, const Learn& learn) {
    on_pe_0([&] {
        std::thread putter([&] {
            put_and_tell_unseen();
            if (right) tell();
        });
        wait_unseen();
        if (right) learn();
        shmem_quiet();
        putter.join();
    });
}

PAIR(join) {
    on_pe_0([] {
        std::thread putter(put_and_tell_unseen);
        right ? putter.join() : wait_unseen();
        shmem_quiet();
        if (!right) putter.join();
    });
}

PAIR(creation) {
    on_pe_0([] {
        if (right) put_and_tell_unseen();
        std::thread completer([] { wait_unseen(), shmem_quiet(); });
        if (!right) put_and_tell_unseen();
        completer.join();
    });
}

template <class Mutex, class Guard>
static void with_mutex() {
    Mutex mutex;
    bool is_done = false;
    hand_over(
        [&] {
            const std::lock_guard<Mutex> guard(mutex);
            is_done = true;
        },
        [&] {
            for (bool seen = false; !seen; sched_yield()) {
                const Guard guard(mutex);
                seen = is_done;
            }
        });
}
PAIR(mutex) { with_mutex<std::mutex, std::lock_guard<std::mutex>>(); }
PAIR(shared_mutex) { with_mutex<std::shared_mutex, std::shared_lock<std::shared_mutex>>(); }

// The racy one takes other mutexes: so many that some would share a clock, if a hash alone chose it.
PAIR(many_mutexes) {
    std::array<std::array<std::mutex, 200>, 2> mutexes;
    const auto take_each = [&](int set) {
        for (std::mutex& mutex : mutexes[set]) mutex.lock(), mutex.unlock();
    };
    on_pe_0([&] {
        std::thread putter([&] { put(), take_each(0), has_put.store(true, std::memory_order_relaxed); });
        wait_unseen(), take_each(right ? 0 : 1), shmem_quiet();
        putter.join();
    });
}

PAIR(condition_variable) {
    std::mutex mutex;
    std::condition_variable changed;
    bool is_done = false;
    hand_over(
        [&] {
            usleep(20000);
            const std::lock_guard<std::mutex> guard(mutex);
            is_done = true;
            changed.notify_one();
        },
        [&] {
            std::unique_lock<std::mutex> guard(mutex);
            changed.wait(guard, [&] { return is_done; });
        });
}

PAIR(semaphore) {
    sem_t semaphore;
    sem_init(&semaphore, 0, 0);
    hand_over([&] { sem_post(&semaphore); }, [&] { sem_wait(&semaphore); });
}

PAIR(barrier) {
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, nullptr, 2);
    const auto meet = [&] { pthread_barrier_wait(&barrier); };
    hand_over(meet, meet);
}

PAIR(atomic) {
    std::atomic<int> is_done{0};
    hand_over([&] { is_done.store(1, std::memory_order_release); },
              [&] {
                  while (is_done.load(std::memory_order_acquire) == 0) sched_yield();
              });
}

PAIR(future) {
    std::promise<void> promise;
    const std::future<void> future = promise.get_future();
    hand_over([&] { promise.set_value(); }, [&] { future.wait(); });
}

PAIR(parallel_region) {
    on_pe_0([] {
#pragma omp parallel num_threads(2)
        omp_get_thread_num() == 1 ? put_and_tell_unseen() : (wait_unseen(), shmem_quiet());
        if (right) shmem_quiet();
    });
}

PAIR(start_of_a_later_region) {
    on_pe_0([] {
#pragma omp parallel num_threads(2)
        USE(0);
        if (right) put_and_tell_unseen();
#pragma omp parallel num_threads(2)
        if (omp_get_thread_num() == 1) {
            wait_unseen(), shmem_quiet();
        } else if (!right) {
            put_and_tell_unseen();
        }
    });
}

PAIR(openmp_barrier) {
    on_pe_0([] {
#pragma omp parallel num_threads(2)
        {
            if (omp_get_thread_num() == 1) put_and_tell_unseen();
            if (right) {
#pragma omp barrier
            }
            if (omp_get_thread_num() == 0) wait_unseen(), shmem_quiet();
        }
    });
}

PAIR(worksharing) {
    on_pe_0([] {
#pragma omp parallel num_threads(2)
        {
#pragma omp for schedule(static, 1) nowait
            for (int i = 0; i < 2; i++) {
                if (i == 1) put_and_tell_unseen();
            }
            if (right) {
#pragma omp for schedule(dynamic)
                for (int i = 0; i < 2; i++) USE(i);
            }
#pragma omp master
            wait_unseen(), shmem_quiet();
        }
    });
}

PAIR(ordered) {
    on_pe_0([] {
#pragma omp parallel for ordered schedule(static, 1) num_threads(2)
        for (int i = 0; i < 2; i++) {
#pragma omp ordered
            if (i == 0 && right) put_and_tell_unseen();
            if (i == 0 && !right) put_and_tell_unseen();
            if (i == 1) wait_unseen(), shmem_quiet();
        }
    });
}

PAIR(critical) {
    on_pe_0([] {
        bool is_done = false;
#pragma omp parallel num_threads(2)
        if (omp_get_thread_num() == 1) {
            put_and_tell_unseen();
#pragma omp critical
            is_done = true;
        } else {
            for (bool seen = !right; !seen; sched_yield()) {
#pragma omp critical
                seen = is_done;
            }
            wait_unseen(), shmem_quiet();
        }
    });
}

PAIR(taskwait) {
    on_pe_0([] {
#pragma omp parallel num_threads(2)
#pragma omp single
        {
#pragma omp task
            put_and_tell_unseen();
            wait_unseen();
            if (right) {
#pragma omp taskwait
            }
            shmem_quiet();
        }
    });
}

PAIR(creation_of_a_task) {
    on_pe_0([] {
        std::atomic<bool> has_run{false};
#pragma omp parallel num_threads(2)
#pragma omp single
        {
            if (right) put_and_tell_unseen();
#pragma omp task
            wait_unseen(), shmem_quiet(), has_run = true;
            if (!right) put_and_tell_unseen();
            while (!has_run) sched_yield();
        }
    });
}

// The second step comes later in time, on another thread, and is ordered only in the right program.
template <class First, class Second>
static void one_after_the_other(const First& first, const Second& second) {
    if (me != 0) return;
    std::thread other([&] { first(), has_put.store(true, std::memory_order_relaxed); });
    right ? other.join() : wait_unseen();
    second();
    if (!right) other.join();
}

// says: race on a private buffer
PAIR(load_after_a_completed_get) {
    std::vector<long> buffer(5000);
    static long remote[1000];
    long sum = 0;
    one_after_the_other([&] { shmem_long_get(&buffer[3000], remote, 1000, 1); },  // races
                        [&] {
                            for (const long value : buffer) sum += value;  // races
                            USE(sum);
                        });
}

PAIR(get_after_a_load) {
    const auto word = std::make_unique<long>();
    one_after_the_other([&] { USE(*word); },                             // races
                        [&] { shmem_long_get(word.get(), &x, 1, 1); });  // races
}

PAIR(store_after_a_completed_put) {
    const auto word = std::make_unique<long>();
    one_after_the_other([&] { shmem_long_put_nbi(&x, word.get(), 1, 1), shmem_quiet(); },  // races
                        [&] { *word = 1; });                                               // races
}

PAIR(two_gets_into_one_buffer) {
    long word = 0;
    one_after_the_other([&] { shmem_long_get(&word, &x, 1, 1); },   // races
                        [&] { shmem_long_get(&word, &x, 1, 2); });  // races
}
