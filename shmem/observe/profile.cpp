// Counts calls. Each thread has a ledger of its own, and a snapshot adds them up.
#include "shmem/observe/profile.h"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <climits>
#include <ctime>

#include "shmem/observe/profile_data.h"
#include "shmem/observe/profile_report.h"

namespace quietus::profile {
namespace {

// One thread writes it, so adding needs no locked instruction; any thread may read it.
class Counter {
public:
    void add(uint64_t amount) { value_.store(get() + amount, std::memory_order_relaxed); }
    uint64_t get() const { return value_.load(std::memory_order_relaxed); }

private:
    std::atomic<uint64_t> value_{0};
};

struct alignas(64) RoutineCounters {
    const char* name = nullptr;
    RoutineCounters* next = nullptr;
    Counter calls, bytes, ns, waited_ns;
};

struct TargetCounters {
    Counter calls, bytes;
};

// Never freed: when its thread ends, the next new thread carries on with it.
struct Ledger {
    std::array<std::atomic<RoutineCounters*>, 256> buckets{};
    std::vector<TargetCounters> targets;
    std::atomic<bool> taken{true};
    Ledger* next = nullptr;
};

struct Run {
    int pe = 0;
    int npes = 0;
    uint64_t started_ns = 0;
    pthread_key_t thread_end{};
    std::array<char, PATH_MAX> directory{};
};

constinit Run run;
constinit std::atomic<Ledger*> ledgers{nullptr};
[[gnu::tls_model("initial-exec")]] constinit thread_local Ledger* own_ledger = nullptr;

uint64_t now_ns() {
    timespec now{};
    clock_gettime(CLOCK_MONOTONIC, &now);
    return static_cast<uint64_t>(now.tv_sec) * 1'000'000'000 + now.tv_nsec;
}

void release_ledger(void* ledger) {
    own_ledger = nullptr;
    static_cast<Ledger*>(ledger)->taken = false;
}

[[gnu::noinline]] Ledger* take_ledger() {
    Ledger* ledger = ledgers;
    while (ledger != nullptr && ledger->taken.exchange(true)) ledger = ledger->next;
    if (ledger == nullptr) {
        ledger = new Ledger{.targets = std::vector<TargetCounters>(run.npes), .next = ledgers};
        while (!ledgers.compare_exchange_weak(ledger->next, ledger)) {
        }
    }
    pthread_setspecific(run.thread_end, ledger);
    return ledger;
}

// Names are literals, so the address serves as the key. The snapshot merges equal names at different addresses.
RoutineCounters& counters_for(Ledger& ledger, const char* name) {
    constexpr uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    std::atomic<RoutineCounters*>& bucket = ledger.buckets[reinterpret_cast<uintptr_t>(name) * golden_ratio >> 56];
    RoutineCounters* const first = bucket.load(std::memory_order_relaxed);
    for (RoutineCounters* routine = first; routine != nullptr; routine = routine->next) {
        if (routine->name == name) return *routine;
    }
    auto* routine = new RoutineCounters;
    routine->name = name;
    routine->next = first;
    bucket.store(routine, std::memory_order_release);
    return *routine;
}

void add_ledger(PeProfile& profile, const Ledger& ledger) {
    for (const auto& bucket : ledger.buckets) {
        for (const RoutineCounters* routine = bucket; routine != nullptr; routine = routine->next) {
            profile.routines[routine->name] +=
                {routine->calls.get(), routine->bytes.get(), routine->ns.get(), routine->waited_ns.get()};
        }
    }
    for (size_t pe = 0; pe < ledger.targets.size(); ++pe) {
        if (ledger.targets[pe].calls.get() == 0) continue;
        profile.targets[pe].calls += ledger.targets[pe].calls.get();
        profile.targets[pe].bytes += ledger.targets[pe].bytes.get();
    }
}

std::string anchored(const std::string& path) {
    return path.starts_with('/') || run.directory[0] == '\0' ? path : run.directory.data() + ("/" + path);
}

}  // namespace

void start(int pe, int npes) {
    if (run.npes != 0) return;
    run.pe = pe;
    run.npes = npes;
    run.started_ns = now_ns();
    pthread_key_create(&run.thread_end, release_ledger);
    if (getcwd(run.directory.data(), run.directory.size()) == nullptr) run.directory[0] = '\0';
}

void record(const CallRecord& call, uint64_t ns, uint64_t waited_ns) {
    if (own_ledger == nullptr) {
        if (run.npes == 0) return;
        own_ledger = take_ledger();
    }
    RoutineCounters& routine = counters_for(*own_ledger, call.name);
    routine.calls.add(1);
    routine.bytes.add(call.bytes);
    routine.ns.add(ns);
    routine.waited_ns.add(std::min(waited_ns, ns));
    if (static_cast<size_t>(call.target) < own_ledger->targets.size()) {
        own_ledger->targets[call.target].calls.add(1);
        own_ledger->targets[call.target].bytes.add(call.bytes);
    }
}

std::string snapshot() {
    std::array<char, HOST_NAME_MAX + 1> host{};
    gethostname(host.data(), host.size() - 1);
    PeProfile profile;
    profile.pe = run.pe;
    profile.host = host.data();
    profile.elapsed_ns = now_ns() - run.started_ns;
    for (const Ledger* ledger = ledgers; ledger != nullptr; ledger = ledger->next) add_ledger(profile, *ledger);
    return encode(profile);
}

std::string check_writable(const std::string& path) { return check_files(anchored(path)); }

std::string write_report(const std::string& path, const std::vector<std::string>& snapshots) {
    std::vector<PeProfile> pes;
    for (const std::string& bytes : snapshots) {
        std::optional<PeProfile> profile = decode(bytes);
        if (!profile || profile->pe != pes.size()) {
            return "SHMEM_PROFILE: no profile came from PE " + std::to_string(pes.size()) + "; set it on every PE";
        }
        pes.push_back(std::move(*profile));
    }
    return write_files(anchored(path), pes);
}

}  // namespace quietus::profile
