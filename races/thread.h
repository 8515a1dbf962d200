// One of the program's threads: its time, what it knows of others', and the recording of its accesses.
#pragma once

#include "common/system/call_chain.h"
#include "races/checker.h"
#include "races/memory/fast_path.h"
#include "races/memory/shadow.h"
#include "races/model/extent.h"

namespace quietus::races {

// Set while the checker or the library runs on this thread, and for good on the library's own threads.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local bool is_inside = false;

// Sets `is_inside` while it lives. The hooks of a signal handler that interrupts it then do nothing.
class Inside {
public:
    Inside() : was_inside_(std::exchange(is_inside, true)) { std::atomic_signal_fence(std::memory_order_seq_cst); }
    ~Inside() {
        std::atomic_signal_fence(std::memory_order_seq_cst);
        is_inside = was_inside_;
    }
    Inside(const Inside&) = delete;
    Inside& operator=(const Inside&) = delete;

    bool is_outermost() const { return !was_inside_; }

private:
    bool was_inside_;
};

// The program is about to start a thread.
void expect_threads();

class Thread : public InOwnMemory {
public:
    // The calling thread's, made on first use.
    static Thread& current(Checker& checker);
    // Before any hook can run.
    static void prepare_process();
    // Before another Checker runs: clocks and shortcuts refer to the tables of the last one.
    static void forget_job();
    Thread(const Thread&) = delete;
    Thread& operator=(const Thread&) = delete;

    Checker& checker() const { return checker_; }
    Key key() const { return key_; }
    const Clock& clock() const { return clock_; }
    SiteId site(const char* what, uintptr_t caller);

    // Time. A release makes all up to now known to those who acquire, so whatever follows needs a new epoch. That
    // begins only when something follows, and a stream of updates from one call shares an epoch.
    Epoch now();
    Epoch now_for_update(SiteId site);
    void end_epoch(SiteId continuing_site = 0);
    // The clock, with this thread's present epoch in it.
    const Clock& stamp(SiteId site, bool by_update = false);

    void learn(std::span<const Tick> ticks);
    void acquire(SharedClock& clock, Pool& pool);
    void release(SharedClock& clock, Pool& pool, SiteId site);
    // Gives `clock` what this thread knows, and the `extra` ticks, without ending the epoch.
    void publish(SharedClock& clock, Pool& pool, std::span<const Tick> extra);
    // For synchronization objects in the process's own memory.
    void acquire(const volatile void* object);
    void release(const volatile void* object, SiteId site);
    void publish_clock();

    // The thread has read a flag, and so follows those who set it.
    void observe(Place place, size_t bytes, std::optional<uint64_t> value = std::nullopt);
    void acquire_flag(Zone& zone, unsigned lane, std::optional<uint64_t> value);
    // The same for a load that has yet to happen: a hook runs before its instruction.
    void observe_later(const volatile void* flag, size_t bytes);
    void catch_up();

    // Checks and records an access. With no origin in it, it is over when its call returns.
    void record(Place place, const Extent& extent, Access access, unsigned fenced_context = 0);
    void record(const Extent& local, Access access);
    // As record, and teaches the fast path to do the same.
    void record_own_instruction(uint64_t offset, size_t bytes, Access access, uintptr_t caller);
    void record_free(uint64_t offset, size_t bytes, SiteId site);
    // Lets each instruction have some of its private accesses checked again: see fast_path.h.
    void renew_credits();

    // OpenMP's sections are not ordered, though one thread may run several. Each but its first runs as a new thread.
    // The memory that they are known to share is symmetric, or lies in `shared`.
    void begin_section(std::span<const char> shared);
    void end_sections();

private:
    friend class Entry;

    struct Sections {
        Clock at_start;
        Clock finished;
        Key own_key;
        Epoch own_epoch = 0;
    };

    void become(Key key, Epoch epoch, const Clock& clock);
    void finish_section();
    Thread(Checker& checker, unsigned number, Epoch first_epoch);
    static void end(void* round);
    Access completed(Access access, size_t element_size);
    void forget_shortcuts();
    void report_findings(unsigned fenced_context);

    struct Acquired {
        const SharedClock* clock = nullptr;
        uint64_t version = 0;
    };

    Checker& checker_;
    Key key_;
    Epoch epoch_;
    bool epoch_has_ended_ = false;
    SiteId continuing_site_ = 0;
    Clock clock_;
    const volatile void* polled_ = nullptr;
    size_t polled_bytes_ = 0;

    bool may_report_ = false;
    uint64_t credits_renewed_at_ = 0;
    std::optional<Sections> sections_;

    ChainNumbers sites_;
    std::array<Acquired, 61> acquired_{};
    Vector<uint16_t> shortcuts_in_use_;
    Findings findings_;
    Clock scratch_;
};

// The way into the checker. It gives no thread where nothing is to be checked.
class Entry {
public:
    enum Kind {
        access,   // a plain load or store
        hook,     // any other; both may be inside malloc or a signal handler
        routine,  // a call of the library, where races can be reported
    };

    explicit Entry(Kind kind = hook);
    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;

    explicit operator bool() const { return thread_ != nullptr; }
    Thread& operator*() const { return *thread_; }
    Thread* operator->() const { return thread_; }
    bool is_outermost() const { return inside_.is_outermost(); }

private:
    Inside inside_;
    Thread* thread_ = nullptr;
};

// For hooks around the synchronization of threads.
void acquire_object(const volatile void* object);
void release_object(const volatile void* object, const char* routine, uintptr_t caller);

}  // namespace quietus::races
