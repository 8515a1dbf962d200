// Each thread has a ledger of its own, and a snapshot adds them up.
#include "shmem/observe/profile.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <mutex>

#include "common/system/clock.h"
#include "common/system/resources.h"
#include "common/threads/biased_lock.h"
#include "shmem/observe/ledger.h"

namespace quietus::profile {
namespace {

// Never freed: when its thread ends, the next new thread carries on with it.
struct Account {
    Ledger ledger;
    Account* next;
    BiasedLock lock{};  // against a snapshot
    std::atomic<bool> taken{true};
    uint64_t waited_before = 0;
};

struct Run {
    int pe = 0;
    int npes = 0;
    size_t track_capacity = 0;
    Moment started{};
    pthread_key_t thread_end{};
};

constinit Run run;
constinit std::atomic<Account*> accounts{nullptr};
[[gnu::tls_model("initial-exec")]] constinit thread_local Account* own_account = nullptr;
[[gnu::tls_model("initial-exec")]] constinit thread_local bool is_in_ledger = false;

// One word, so that it changes at once: the reading of the clock that stands during pauses, or how far it is behind.
constinit std::atomic<uint64_t> pause_state{0};
constexpr uint64_t paused_bit = uint64_t{1} << 63;

Moment moment_in(uint64_t state) {
    const uint64_t time = now();
    return {time, (state & paused_bit) != 0 ? state & ~paused_bit : time - state};
}

Moment this_moment() { return moment_in(pause_state); }

[[gnu::noinline]] Account* take_account() {
    Account* account = accounts;
    while (account != nullptr && account->taken.exchange(true)) account = account->next;
    if (account == nullptr) {
        account = new Account{Ledger(run.npes, run.track_capacity), accounts};
        while (!accounts.compare_exchange_weak(account->next, account)) continue;
    }
    pthread_setspecific(run.thread_end, account);
    return account;
}

// Does nothing for a signal handler that has interrupted it.
template <class Use>
[[gnu::always_inline]] inline void with_own_ledger(Use use) {
    if (is_in_ledger || run.npes == 0) return;
    is_in_ledger = true;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (own_account == nullptr) own_account = take_account();
    own_account->lock.lock();
    use(own_account->ledger);
    own_account->lock.unlock();
    std::atomic_signal_fence(std::memory_order_seq_cst);
    is_in_ledger = false;
}

void release_account(void* account) {
    with_own_ledger([](Ledger& ledger) {
        ledger.close(this_moment());
        ledger.forget_stack();
    });
    own_account = nullptr;
    static_cast<Account*>(account)->taken = false;
}

// A thread may have been stopped for good while it held the lock.
std::optional<Ledger> closed_copy(Account& account) {
    if (!sleep_until([&] { return account.lock.try_lock(); }, second)) return std::nullopt;
    const std::lock_guard guard(account.lock, std::adopt_lock);
    Ledger copy = account.ledger;
    copy.close(this_moment());
    return copy;
}

// The timeline of a large job is coarser, so that a browser can still open it.
size_t track_capacity_for(int npes) {
    constexpr size_t spans_of_job = size_t{1} << 18;
    return std::clamp<size_t>(spans_of_job / npes, 256, 8192);
}

}  // namespace

void start(int pe, int npes, bool with_timeline) {
    if (run.npes == 0) pthread_key_create(&run.thread_end, release_account);
    run = {pe, npes, with_timeline ? track_capacity_for(npes) : 0, this_moment(), run.thread_end};
    for (Account* account = accounts; account != nullptr; account = account->next) {
        const std::lock_guard guard(account->lock);
        account->ledger = Ledger(npes, run.track_capacity);
    }
    with_own_ledger([](Ledger&) {});  // so that the thread which called init is the first
}

void set_paused(bool paused) {
    for (uint64_t state = pause_state; ((state & paused_bit) != 0) != paused;) {
        const Moment moment = moment_in(state);
        const uint64_t next = paused ? moment.counted_ns | paused_bit : moment.ns - moment.counted_ns;
        if (pause_state.compare_exchange_weak(state, next)) return;
    }
}

bool begin_call(const CallRecord& call) {
    bool is_timed = false;
    if ((pause_state.load(std::memory_order_relaxed) & paused_bit) != 0) return false;
    with_own_ledger([&](Ledger& ledger) {
        is_timed = ledger.begin_call(call, now());
        if (is_timed) own_account->waited_before = this_thread.waited_ns;
    });
    return is_timed;
}

void end_call() {
    with_own_ledger([](Ledger& ledger) { ledger.end_call(now(), this_thread.waited_ns - own_account->waited_before); });
}

void begin_region(std::string_view name) {
    with_own_ledger([&](Ledger& ledger) { ledger.begin_region(name, this_moment()); });
}

bool end_region(std::string_view name) {
    bool was_open = true;
    with_own_ledger([&](Ledger& ledger) { was_open = ledger.end_region(name, this_moment()); });
    return was_open;
}

PeProfile snapshot() {
    std::vector<Account*> all;
    for (Account* account = accounts; account != nullptr; account = account->next) all.push_back(account);
    std::ranges::reverse(all);
    PeProfile profile;
    for (uint32_t thread = 0; thread < all.size(); thread++) {
        if (const std::optional<Ledger> ledger = closed_copy(*all[thread])) ledger->add_to(profile, thread);
    }
    profile.pe = run.pe;
    profile.host = host_name();
    timespec wall{};
    clock_gettime(CLOCK_REALTIME, &wall);
    const Moment moment = this_moment();
    profile.wall_clock_offset = wall.tv_sec * second + wall.tv_nsec - moment.ns;
    profile.elapsed_ns = moment.counted_ns - run.started.counted_ns;
    return profile;
}

}  // namespace quietus::profile
