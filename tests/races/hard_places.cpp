// Programs that make the checker's own work hard: it runs inside their allocator and their signal handlers, and their
// threads pass memory and handlers around. The argument picks one. Those named racy_ have one race, at the marked
// lines.
#include <omp.h>
#include <pthread.h>
#include <shmemx.h>
#include <sys/time.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "check.h"

#define USE(VALUE) __asm__ volatile("" : : "r"(VALUE) : "memory")

static int me;
long x, table[64];

// The program's operator new holds a mutex, and can be made to race while it does.
static std::mutex allocator_mutex;
static thread_local bool races_in_allocator;
[[gnu::noinline]] void* operator new(size_t bytes) {
    const std::lock_guard<std::mutex> guard(allocator_mutex);
    if (races_in_allocator) USE(x);  // racy_allocator
    return malloc(bytes);
}
[[gnu::noinline]] void operator delete(void* block) noexcept { free(block); }
[[gnu::noinline]] void operator delete(void* block, size_t /*bytes*/) noexcept { free(block); }

static void put_without_quiet() {
    if (me == 0) shmem_long_p(&x, 1, 1);  // racy_allocator racy_handler racy_abort racy_exit
    shmem_sync_all();
}

static void racy_allocator() {
    std::thread([] { USE(std::vector<long>(10).data()); }).join();
    put_without_quiet();
    races_in_allocator = me == 1;
    USE(std::vector<long>(10).data());
    races_in_allocator = false;
}

static volatile sig_atomic_t ticks;
static void racy_handler() {
    put_without_quiet();
    signal(SIGALRM, [](int /*signal*/) {
        if (me == 1 && ticks > 50) USE(x);  // racy_handler
        ticks = ticks + 1;
    });
    const itimerval often{{0, 500}, {0, 500}};
    setitimer(ITIMER_REAL, &often, nullptr);
    while (ticks < 200) {
        void* blocks[64];
        for (int i = 0; i < 64; i++) USE(blocks[i] = malloc(2000 + 40 * i));
        for (void* block : blocks) free(block);
    }
    signal(SIGALRM, SIG_IGN);
}

static void race_and_end(bool aborts) {
    put_without_quiet();
    if (me != 1) return;
    USE(x);  // racy_abort racy_exit
    aborts ? abort() : exit(5);
}

// It gives no order, unlike a global one.
static std::atomic<int>& unseen_counter() {
    auto* counter = new std::atomic<int>(0);
    USE(counter);
    return *counter;
}
static void await(const std::atomic<int>& counter, int value) {
    while (counter.load(std::memory_order_relaxed) < value) sched_yield();
}

// The thread that comes first runs the sections, while the other waits.
template <class Sections>
static void on_one_thread(const Sections& sections) {
    std::atomic<int>& arrived = unseen_counter();
#pragma omp parallel num_threads(2)
    {
        if (arrived.fetch_add(1, std::memory_order_relaxed) != 0) await(arrived, 3);
        sections();
        arrived.fetch_add(1, std::memory_order_relaxed);
    }
}

static void racy_sections() {
    long word = 0;
    on_one_thread([&] {
#pragma omp sections nowait
        {
#pragma omp section
            shmem_long_get(&word, &x, 1, 0);  // racy_sections
#pragma omp section
            USE(word);  // racy_sections
        }
    });
}

static void sections_with_buffers_of_their_thread() {
    on_one_thread([] {
        std::vector<long> on_heap(1);
        long on_stack = 0;
        bool has_put = false;
        const auto fetch = [&] { shmem_long_get(&on_stack, &x, 1, 0), shmem_long_get(on_heap.data(), &x, 1, 0); };
#pragma omp sections nowait
        {
#pragma omp section
            fetch();
#pragma omp section
            fetch(), shmem_long_p(&table[me], 1, 0), has_put = true;
        }
        fetch(), shmem_quiet();
        if (has_put) USE(shmem_long_g(&table[me], 0));
    });
    on_one_thread([] {
        long* own = &table[8 + 2 * me + omp_get_thread_num()];
#pragma omp sections nowait
        {
#pragma omp section
            shmem_long_p(own, 1, 0), shmem_quiet();
#pragma omp section
            shmem_long_p(own, 2, 0), shmem_quiet();
        }
    });
}

// Nothing that the checker sees orders the threads. The C library gives each the stack and the block of the last.
static void memory_changes_hands() {
    std::atomic<int>& ended = unseen_counter();
    std::vector<long*> stacks(20);
    std::vector<long*> blocks(20);
    for (int turn = 0; turn < 20; turn++) {
        const auto work = [&, turn] {
            long local = 0;
            auto* block = static_cast<long*>(malloc(5000));
            shmem_long_get(stacks[turn] = &local, &x, 1, 0);
            shmem_long_get(blocks[turn] = block, &x, 1, 0);
            free(block);
            ended.fetch_add(1, std::memory_order_relaxed);
        };
        pthread_t thread;
        const auto run = [](void* function) -> void* { return (*static_cast<decltype(&work)>(function))(), nullptr; };
        CHECK(pthread_create(&thread, nullptr, run, const_cast<void*>(static_cast<const void*>(&work))) == 0);
        pthread_detach(thread);
        await(ended, turn + 1);
        usleep(2000);
    }
    std::sort(stacks.begin(), stacks.end());
    std::sort(blocks.begin(), blocks.end());
    CHECK(std::adjacent_find(stacks.begin(), stacks.end()) != stacks.end());
    CHECK(std::adjacent_find(blocks.begin(), blocks.end()) != blocks.end());
}

static void handlers_on_several_threads() {
    const auto count = [](const void* /*data*/, size_t /*bytes*/, int /*from*/, void* runs) {
        shmem_long_p(&x, shmem_long_g(&x, me) + 1, me), shmem_quiet();
        static_cast<std::atomic<int>*>(runs)->fetch_add(1, std::memory_order_relaxed);
    };
    std::atomic<int>& runs = unseen_counter();
    const shmemx_handler_t handler = shmemx_register(count, &runs);
    const auto serve = [&](int turn) {
        await(runs, turn);
        shmemx_call(handler, nullptr, 0, me);
        while (runs.load(std::memory_order_relaxed) == turn) shmemx_poll();
    };
    std::thread first(serve, 0);
    std::thread second(serve, 1);
    await(runs, 2);
    shmemx_drain();
    CHECK(shmem_long_g(&x, 1 - me) == 2);
    first.join(), second.join();
}

[[gnu::noinline]] static void fetch_to_stack() {
    long words[1024];
    for (int i = 0; i < 1024; i += 64) shmem_long_get(&words[i], table, 64, me);
    USE(words);
}

// A call that fills a packet leaves its handler to the loop, which runs it on a stack that the next loop gets.
static void stacks_of_handlers_change_hands() {
    const shmemx_handler_t handler = shmemx_register([](const void*, size_t, int) { fetch_to_stack(); });
    std::atomic<int>& turn = unseen_counter();
    std::thread other([&] {
        await(turn, 1);
        shmemx_forall(64, [](size_t) { fetch_to_stack(); });
    });
    const std::vector<char> data(40000);
    shmemx_forall(40, [&](size_t) {
        shmemx_call(handler, data.data(), data.size(), me);
        USE(shmem_long_g(&x, me));
    });
    turn.fetch_add(1, std::memory_order_relaxed);
    other.join();
    shmemx_drain();
}

// GCC's runtime calls back for the copy, and another thread runs the task.
static void tasks_with_copied_buffers() {
#pragma omp parallel num_threads(3)
#pragma omp single
    for (long round = 0; round < 20; round++) {
        long words[4] = {round, round, round, round};
#pragma omp task firstprivate(words)
        shmem_long_get(words, table, 4, me);
        usleep(1500);
    }
}

// LLVM's runtime passes the memory of these tasks from thread to thread.
static void taskloop_with_copied_buffers() {
#pragma omp parallel num_threads(3)
#pragma omp single
    for (int round = 0; round < 20; round++) {
        long words[4] = {};
        std::vector<long> more(4);
#pragma omp taskloop firstprivate(words, more) nogroup num_tasks(4)
        for (int i = 0; i < 4; i++) shmem_long_get(words, table, 4, me), shmem_long_get(more.data(), table, 4, me);
        usleep(1500);
    }
}

// With this many threads, LLVM's runtime has some add up the variables of others.
static void reduction_of_buffers() {
    long sum = 0;
    for (int round = 0; round < 3; round++) {
#pragma omp parallel num_threads(8) reduction(+ : sum)
        shmem_long_get(&sum, &x, 1, me);
    }
    CHECK(sum == 0);
}

// The end of a handler is always postponed, and so is what follows it.
static void unwinding_through_free(bool has_handler) {
    struct Handler {
        ~Handler() { shmemx_unregister(number); }
        shmemx_handler_t number = shmemx_register([](const void*, size_t, int) {});
    };
    struct Block {
        ~Block() { shmem_free(data); }
        long* data = static_cast<long*>(shmem_malloc(8));
    };
    for (int round = 0; round < 2; round++) try {
            const Block block;
            const auto handler = has_handler ? std::make_unique<Handler>() : nullptr;
            shmem_long_p(block.data, 1, 1 - me);
            throw std::runtime_error("");
        } catch (const std::exception&) {
        }
}

[[gnu::noinline]] static void clear(long* from) {
    std::fill(from, from + 8, me);  // racy_callers
}
static void racy_callers() {
    if (me == 0) shmem_long_p(&table[12], 1, 1);  // racy_callers
    shmem_sync_all();
    clear(table);
    clear(table + 8);  // the caller
    USE(0);
}

int main(int /*argc*/, char** argv) {
    int provided = 0;
    shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided);
    check_pe_count();
    me = shmem_my_pe();
    const std::string name = argv[1];
    if (name == "racy_allocator") racy_allocator();
    if (name == "racy_handler") racy_handler();
    if (name == "racy_abort" || name == "racy_exit") race_and_end(name == "racy_abort");
    if (name == "racy_sections") racy_sections();
    if (name == "racy_callers") racy_callers();  // the caller
    if (name == "own_buffers") sections_with_buffers_of_their_thread();
    if (name == "reuse") memory_changes_hands();
    if (name == "handlers") handlers_on_several_threads();
    if (name == "stacks") stacks_of_handlers_change_hands();
    if (name == "firstprivate") tasks_with_copied_buffers();
    if (name == "taskloop") taskloop_with_copied_buffers();
    if (name == "reduction") reduction_of_buffers();
    if (name == "unwinding" || name == "postponed") unwinding_through_free(name == "postponed");
    shmem_finalize();
    if (me == 0) puts(name.c_str());
    return 0;
}
