// shmemx::session, array and handler. The arguments name the scenarios, each of which has a session to itself.
#include <shmemx.hpp>

#include <algorithm>
#include <atomic>
#include <fstream>
#include <functional>
#include <map>
#include <numeric>
#include <string>
#include <thread>

#include "check.h"

namespace {

#if __cplusplus >= 202002L
static_assert(std::ranges::contiguous_range<shmemx::array<int>> && std::ranges::sized_range<const shmemx::array<int>>);
#endif
static_assert(std::is_nothrow_move_constructible_v<shmemx::array<int>> &&
              !std::is_copy_constructible_v<shmemx::array<int>>);

struct Job : shmemx::session {
    explicit Job(int level = SHMEM_THREAD_SINGLE) : session(level) { check_pe_count(); }
    int me = shmem_my_pe(), npes = shmem_n_pes(), next = (me + 1) % npes;
};

struct alignas(4096) Page {
    explicit Page(int chosen) : number(chosen) {}
    int number;
};

bool is_initialized() {
    int initialized = 0;
    shmem_query_initialized(&initialized);
    return initialized != 0;
}

template <class Error, class Work>
bool throws(const Work& work) {
    try {
        work();
    } catch (const Error&) {
        return true;
    }
    return false;
}

void arrays() {
    const Job job;
    const auto size_on = [](int pe) { return 30000 * static_cast<size_t>(pe); };
    for (int round = 0; round < 2; round++) {  // the second gets the memory that the first has filled
        shmemx::array<long> cells(size_on(job.me));
        CHECK(cells.size() == size_on(job.me) && cells.empty() == (job.me == 0));
        for (int pe = 1; pe < job.npes; pe++) {
            CHECK(cells.size(pe) == size_on(pe));
            shmem_atomic_inc(cells.data() + cells.size(pe) - 1, pe);
        }
        shmem_barrier_all();
        CHECK(std::accumulate(cells.begin(), cells.end(), 0L) == (job.me == 0 ? 0 : job.npes));
        std::fill(cells.begin(), cells.end(), -1);
        CHECK(throws<std::out_of_range>([&] { return cells.size(job.npes); }));
    }

    const shmemx::array<char> byte(1), nothing(0);
    const size_t theirs = nothing.size(job.next);
    CHECK(nothing.begin() == nothing.end() && theirs == 0);
    shmemx::array<Page> pages(2);
    CHECK(reinterpret_cast<uintptr_t>(pages.data()) % alignof(Page) == 0);
    shmem_p(&pages[1], Page(7), job.next);
    std::vector<shmemx::array<Page>> moved;
    moved.push_back(std::move(pages));
    pages = shmemx::array<Page>(1);
    pages = std::move(moved[0]);
    CHECK(pages.size(job.next) == 2 && pages[1].number == 7 && moved[0].size() + moved[0].size(0) == theirs);
}

void no_room() {
    const Job job;
    for (const size_t n : {SIZE_MAX, SIZE_MAX / 8 + 2, size_t{1} << 50})
        CHECK(throws<std::bad_alloc>([&] { return shmemx::array<long>(job.me == job.npes - 1 ? n : 1).size(); }));
    CHECK(shmemx::array<long>(3).size(job.next) == 3);
}

size_t shared_kibibytes() {
    std::ifstream status("/proc/self/status");
    std::string word;
    while (status >> word && word != "RssShmem:") continue;
    size_t kibibytes = 0;
    CHECK(status >> kibibytes);
    return kibibytes;
}

void own_memory() {
    const Job job;
    const size_t before = shared_kibibytes();
    shmemx::array<char> bytes(job.me == 0 ? 1 << 30 : 1 << 19);
    if (job.me != 0) std::fill(bytes.begin(), bytes.end(), 1);
    usleep(100000);  // in which a page that is filling may become a huge one
    CHECK(shared_kibibytes() - before < 1024);
}

// Their address and their number are other objects' by the time that they are destroyed.
void outlives_its_session() {
    static shmemx::array<int> cells;
    static shmemx::handler<int> add;
    for (int round = 0; round < 2; round++) {
        const Job job;
        cells = shmemx::array<int>(1);
        add = shmemx::handler<int>([](int item, int) { cells[0] += item; });
        const shmemx::array<int> other(1);
        add(5, job.next);
        shmemx_drain();
        CHECK(cells[0] == 5 && other[0] == 0);
    }
    CHECK(!is_initialized());
}

void handlers() {
    const Job job;
    long sum = 0;
    {
        // It calls itself, and only its destructor drains.
        const shmemx::handler<int> relay([&](int left, int from) {
            CHECK((from + 1) % job.npes == job.me);
            sum++;
            if (left != 0) relay(left - 1, job.next);
        });
        for (int i = 0; i < 1000; i++) relay(9, job.next);
    }
    CHECK(sum == 10000);

    shmemx::handler<Page> first([&, owned = std::make_unique<int>(2)](const Page& page, int) {
        CHECK(reinterpret_cast<uintptr_t>(&page) % alignof(Page) == 0);
        sum += *owned * page.number;
    });
    first(Page(1), job.next);
    shmemx::handler<Page> second(std::move(first));
    second(Page(2), job.next);
    second = {};
    CHECK(sum == 10006);
}

void more_handlers_than_numbers() {
    const Job job;
    int sum = 0;
    const shmemx::handler<int> lasting([&](int item, int) { sum -= item; });
    for (int i = 0; i < 66000; i++) shmemx::handler<char>([&](char item, int) { sum += item; })(1, job.next);
    CHECK(sum == 66000);
}

void threads() {
    const Job job(SHMEM_THREAD_MULTIPLE);
    CHECK(job.thread_level() == SHMEM_THREAD_MULTIPLE);
    std::atomic<bool> is_over{false};
    shmem_team_t team = SHMEM_TEAM_INVALID;
    shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, job.npes, nullptr, 0, &team);
    std::thread reducer([&] {
        for (int i = 0; i < 30; i++) CHECK(shmemx::reduce(team, i, std::plus<>()) == i * job.npes);
        while (!is_over) shmemx_poll();
    });
    for (int round = 0; round < 30; round++) {
        int calls = 0;
        {
            const shmemx::handler<int> relay([&](int left, int) { calls++, left != 0 ? relay(0, job.next) : void(); });
            relay(1, job.next);
        }
        CHECK(shmemx::reduce(SHMEM_TEAM_WORLD, calls, std::plus<>()) == 2 * job.npes);
    }
    // The other thread is in the handler when the exception destroys it.
    std::atomic<int> stage{0};
    CHECK(throws<int>([&] {
        const shmemx::handler<int> linger([&](int, int) { stage = 1, usleep(20000), stage = 2; });
        linger(0, job.me);
        while (stage == 0) usleep(100);
        throw 1;
    }));
    CHECK(stage == 2);
    shmem_barrier_all();
    is_over = true;
    reducer.join();
}

// Another thread's collective makes the postponed call, and this thread's next collective must not overtake that.
void another_thread_catches_up() {
    const Job job(SHMEM_THREAD_MULTIPLE);
    throws<int>([&] {
        const shmemx::array<int> cells(10), more(10);
        const shmemx::handler<int> ignore([](int, int) {});  // whose end is always postponed
        if (job.me == 0) throw 1;
        usleep(100000);
    });
    std::thread waiter([] { shmem_sync(SHMEM_TEAM_SHARED); });
    usleep(30000);
    CHECK(shmemx::reduce(SHMEM_TEAM_WORLD, 1, std::plus<>()) == job.npes);
    waiter.join();
}

// The last PE throws, catches and goes on. The calls to it are dropped, and the others' run.
void one_goes_on() {
    const Job job;
    const bool is_thrower = job.me == job.npes - 1;
    int calls = 0, outer_calls = 0;
    {
        const shmemx::handler<int> outer([&](int, int) { outer_calls++; });
        CHECK(is_thrower == throws<int>([&] {
                  const shmemx::array<int> cells(10);
                  const shmemx::handler<int> count([&](int, int) { calls++; });
                  count(1, job.next), outer(1, job.next);
                  if (is_thrower) throw 1;
              }));
    }
    CHECK(outer_calls == 1 && (is_thrower || calls == 1));
    shmemx::array<int> cells(1);
    shmem_atomic_inc(cells.data(), job.next);
    shmem_barrier_all();
    CHECK(cells[0] == 1);
}

// Its finalize is a barrier, which the PE that throws must not miss.
void one_leaves_an_inner_session() {
    const Job job;
    throws<int>([&] {
        const shmemx::array<int> cells(10);
        const shmemx::session inner;
        if (job.me == 0) throw 1;
    });
    CHECK(shmemx::reduce(SHMEM_TEAM_WORLD, 1, std::plus<>()) == job.npes);
    throws<int>([&] {
        const shmemx::session inner;
        const shmemx::handler<int> ignore([](int, int) {});
        if (job.me == 0) throw 1;
    });
    shmemx_drain();
}

// Plain loads after the catch rely on the barriers in shmem_free and in a nested finalize.
void a_free_is_a_barrier() {
    const Job job;
    shmemx::array<int> mark(1);
    for (const int thrower : {-1, 0, job.npes - 1}) {
        throws<int>([&] {
            const shmemx::array<int> cells(10);
            const shmemx::session inner;
            if (job.next == thrower || thrower == -1) usleep(20000U * static_cast<unsigned>(job.me + 1));
            shmem_p(mark.data(), 1, job.next);
            if (job.me == thrower || thrower == -1) throw 1;
        });
        CHECK(std::exchange(mark[0], 0) == 1);
    }
}

// The PE that has thrown stays outside the library until another has got past the frees.
void poll_after_the_catch(unsigned seconds_late) {
    shmem_init();
    check_pe_count();
    static int flag;
    flag = 0;
    const int me = shmem_my_pe();
    throws<int>([&] {
        const shmemx::array<int> cells(10), more(10);
        if (me == 1) throw 1;
        sleep(seconds_late);
    });
    if (me == 0) shmem_atomic_set(&flag, 1, 1), shmem_quiet();
    while (me == 1 && __atomic_load_n(&flag, __ATOMIC_ACQUIRE) == 0) usleep(100);
    shmem_finalize();
    _exit(0);  // which is a failure unless the finalize has been made
}
void nobody_waits_for_the_catch() { poll_after_the_catch(0); }
void the_others_come_late() { poll_after_the_catch(4); }

void a_destructor_finalizes() {
    struct OwnSession {
        OwnSession() { shmem_init(); }
        ~OwnSession() { shmem_finalize(); }
    };
    for (int round = 0; round < 2; round++) {
        throws<int>([&] {
            const OwnSession session;
            check_pe_count();
            if (round == 0 || shmem_my_pe() == 1) throw 1;
        });
    }
    _exit(0);
}

// All exit with a failure, and PE 0 is the last to get there.
void all_refuse() {
    static const Job job;
    if (job.me == 0) usleep(200000), puts("usage");
    exit(2);
}

// The library still has the handler of a session that an exception has left, and a call for it.
void a_handler_is_left_behind() {
    int calls = 0;
    CHECK(throws<int>([&] {
        shmemx::handler<int> count;
        const Job job;
        count = shmemx::handler<int>([&](int, int) { calls++; });
        count(1, job.next);
        throw 1;
    }));
    const int before = calls;
    shmemx_drain();
    CHECK(calls == before);
}

void all_throw() {
    CHECK(throws<int>([] {
        const Job job;
        const shmemx::array<int> cells(10);
        throw 1;
    }));
    CHECK(is_initialized());
    shmem_barrier_all();
}

// The others wait for what never comes.
void one_fails() {
    static shmemx::array<long> flags;
    static shmemx::handler<int> ignore;
    const Job job;
    flags = shmemx::array<long>(1);
    ignore = shmemx::handler<int>([](int, int) {});
    if (job.me == 1) throw std::runtime_error("cannot open the mesh");
    shmem_wait_until(flags.data(), SHMEM_CMP_EQ, 1);
}

// The destructors of static objects run before the library's exit handler sees the status.
void one_exits() {
    static const Job job;
    static shmemx::array<long> flags(1);
    static const shmemx::handler<int> ignore([](int, int) {});
    if (job.me == 1) throw std::runtime_error("cannot open the mesh");
    while (shmem_test(flags.data(), SHMEM_CMP_EQ, 1) == 0) continue;
}

void leave_out_of_step(bool goes_on) {
    const Job job;
    try {
        const shmemx::array<int> cells(10);
        if (job.me == job.npes - 1) throw std::runtime_error("cannot open the mesh");
        shmemx::reduce(SHMEM_TEAM_WORLD, 1, std::plus<>());
    } catch (const std::runtime_error&) {
        if (!goes_on) throw;
    }
    shmem_barrier_all();
}
void the_last_fails() { leave_out_of_step(false); }
void the_last_goes_on() { leave_out_of_step(true); }

void one_fails_among_calls() {
    const Job job;
    const shmemx::array<int> cells(10);
    const shmemx::handler<int> ignore([](int, int) {});
    if (job.me == 1) throw std::runtime_error("cannot open the mesh");
    for (;;) ignore(0, 1);
}

int add_up(int a, int b) { return a + b; }

void mistake(const std::string& name) {
    const Job job;
    const bool is_odd = job.me == 1;
    static Page pages[4] = {Page(0), Page(0), Page(0), Page(0)};
    int cells[3] = {};
    if (name == "invalid_team") shmemx::reduce(is_odd ? SHMEM_TEAM_INVALID : SHMEM_TEAM_WORLD, 1, add_up);
    if (name == "other_count") shmemx::reduce(SHMEM_TEAM_WORLD, std::vector<int>(is_odd ? 100000 : 1), add_up);
    if (name == "other_type" && is_odd) shmemx::reduce(SHMEM_TEAM_WORLD, 1L, std::plus<>());
    if (name == "other_type" && !is_odd) shmemx::reduce(SHMEM_TEAM_WORLD, cells, cells, 2, add_up);
    if (name == "overlap") shmemx::reduce(SHMEM_TEAM_WORLD, cells + 1, cells, 2, add_up);
    if (name == "collective_in_op") shmemx::reduce(SHMEM_TEAM_WORLD, 1, [](int, int) { return shmem_sync_all(), 0; });
    if (name == "few_parts") shmemx::exchange(SHMEM_TEAM_WORLD, std::vector<std::string>(1));
    if (name == "other_array" && is_odd) CHECK(shmemx::array<long>(1).empty());
    if (name == "other_array" && !is_odd) CHECK(shmemx::array<int>(2).empty());
    if (name == "overflow") shmem_put(pages, pages, SIZE_MAX / sizeof(Page) + 2, 0);
    if (name == "stride_overflow") shmem_iput(pages, pages, (ptrdiff_t{1} << 52) + 1, 1, 2, 0);
    if (name == "empty_handler") shmemx::handler<int>()(0, 0);
    if (name == "handler_throws") shmemx::handler<int>([](int, int) { throw std::range_error("no mesh"); })(0, 1);
    const auto refuse = [](void*, const void*, size_t, void*) -> int { throw 1; };
    if (name == "op_throws") shmemx_reducemem(SHMEM_TEAM_WORLD, cells, cells, 1, sizeof(int), refuse, nullptr);
    if (name == "break") shmemx_forall_break();
    const auto ignore = [](const void*, size_t, int) {};
    const shmemx_handler_t first = shmemx_register(ignore), second = shmemx_register(ignore);
    shmemx_call(first, nullptr, 0, 0);
    shmemx_unregister(name == "other_handler" && is_odd ? second : first);
    if (name == "unregistered") shmemx_call(first, nullptr, 0, 0);
    shmemx_drain();
}

}  // namespace

#define SCENARIO(NAME) \
    { #NAME, NAME }

int main(int argc, char** argv) try {
    const std::map<std::string, void (*)()> scenarios{SCENARIO(arrays),
                                                      SCENARIO(one_leaves_an_inner_session),
                                                      SCENARIO(another_thread_catches_up),
                                                      SCENARIO(no_room),
                                                      SCENARIO(own_memory),
                                                      SCENARIO(handlers),
                                                      SCENARIO(threads),
                                                      SCENARIO(one_goes_on),
                                                      SCENARIO(outlives_its_session),
                                                      SCENARIO(more_handlers_than_numbers),
                                                      SCENARIO(all_throw),
                                                      SCENARIO(one_fails),
                                                      SCENARIO(a_free_is_a_barrier),
                                                      SCENARIO(nobody_waits_for_the_catch),
                                                      SCENARIO(the_others_come_late),
                                                      SCENARIO(a_handler_is_left_behind),
                                                      SCENARIO(one_exits),
                                                      SCENARIO(a_destructor_finalizes),
                                                      SCENARIO(all_refuse),
                                                      SCENARIO(the_last_fails),
                                                      SCENARIO(the_last_goes_on),
                                                      SCENARIO(one_fails_among_calls)};
    if (argv[1] == std::string("mistake")) return mistake(argv[2]), 0;
    for (int i = 1; i < argc; i++) scenarios.at(argv[i])();
} catch (const std::runtime_error& error) {
    fprintf(stderr, "%s\n", error.what());
    return 3;
}
