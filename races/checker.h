// What the threads of a checked PE have in common.
#pragma once

#include <memory>
#include <string>

#include "races/memory/buffers.h"
#include "races/memory/shared_file.h"
#include "races/model/handles.h"
#include "races/report/suppressions.h"

namespace quietus::races {

inline constexpr int race_status = 66;  // as ThreadSanitizer's

// A race that has yet to be reported, with what the later access knew.
struct NotedRace {
    Race race;
    Key thread;
    Clock clock;
    unsigned fenced_context;
};

// It is made when the process joins a job, and never destroyed, for a thread may be in a hook at any time.
class Checker {
public:
    // The launcher's job is the same at each init, and a group is new each time.
    enum class Job { of_launcher, group };

    // Both are collective, and follow the library's outermost init or finalize.
    static void start(Job job);
    static void stop();
    // Null unless the library is running, in a process that is a PE.
    static Checker* running() { return running_.load(std::memory_order_acquire); }

    Board& board() const { return file.board(); }
    void tell_once(Notice notice, const char* text) const;
    // From now on, order may pass between any two threads of the job unseen.
    void expect_unseen_order(const char* cause) const;
    // The same, from a hook that may run before init.
    static void note_unseen_order(const char* cause);

    const Job job;
    const int pe;
    const int pes;
    std::unique_ptr<Layout> layout;
    const SharedFile file;
    Buffers buffers;
    Handles handles;
    Suppressions suppressions;
    bool stops_at_first = false;
    int thread_level = SHMEM_THREAD_SINGLE;
    std::atomic<int> nesting{0};  // inits, less finalizes; the library cannot be asked while it has postponed one
    SpinLock noted_lock;
    Vector<NotedRace> noted;
    std::atomic<bool> has_noted{false};
    std::atomic<bool> has_reported{false};
    std::atomic<bool> is_silent{false};

private:
    explicit Checker(Job kind);
    static inline constinit std::atomic<Checker*> running_{nullptr};
};

}  // namespace quietus::races
