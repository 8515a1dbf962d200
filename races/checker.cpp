#include "races/checker.h"

#include <cxxabi.h>
#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include <cstdio>

#include "common/output/message.h"
#include "races/hooks/allocators.h"
#include "races/hooks/reuse.h"
#include "races/next.h"
#include "races/report/report.h"
#include "races/thread.h"

namespace quietus::races {
namespace {

constinit Checker* latest_checker = nullptr;
constinit std::atomic<const char*> early_cause{nullptr};

// Libraries that order the program's threads or processes with instructions of their own.
struct ForeignLibrary {
    const char* symbol;
    const char* cause;
};
constexpr std::array foreign_libraries{ForeignLibrary{"PMPI_Init", "MPI"},
                                       ForeignLibrary{"TBB_runtime_version", "TBB"}};

void set_exit_status(void* /*unused*/) {
    report_last_races();
    if (latest_checker == nullptr || !latest_checker->has_reported) return;
    fflush(nullptr);
    _exit(race_status);
}

// A handler that is registered this early, and for no library, runs after every other and after all destructors.
[[gnu::constructor]] void prepare_process() {
    abi::__cxa_atexit(set_exit_status, nullptr, nullptr);
    Thread::prepare_process();
    static constinit bool was_inside = false;
    const auto lock = [] {
        const bool inside = std::exchange(is_inside, true);
        OwnMemory::lock.lock();
        was_inside = inside;
    };
    const auto unlock = [] {
        const bool inside = was_inside;
        OwnMemory::lock.unlock();
        is_inside = inside;
    };
    pthread_atfork(lock, unlock, unlock);
    Next("pshmem_init").address();  // if the library came first in the link, nothing would be checked
}

}  // namespace

Checker::Checker(Job kind)
    : job(kind),
      pe(pshmem_my_pe()),
      pes(pshmem_n_pes()),
      layout(std::make_unique<Layout>(pe, pes)),
      file(layout->symmetric_bytes()) {
    set_message_pe(pe);
    if (sees_free()) buffers.allow_history();
    // A failing exit ends in the library's handler, which is older than this one.
    atexit(report_last_races);
    quietus_checker_services.call_at_crash(report_last_races);
    pthread_atfork(nullptr, nullptr, [] {
        running_ = latest_checker = nullptr;
        Layout::stop_watching();
    });
}

void Checker::start(Job job) {
    if (pshmem_n_pes() >= static_cast<int>(max_pes)) {
        quietus_checker_services.fail(formatted("-fsanitize=shmem checks up to %u PEs", max_pes - 1).c_str());
    }
    const Settings& settings = quietus_checker_services.settings();
    Suppressions suppressions(settings.race_suppressions);
    if (latest_checker == nullptr) {
        latest_checker = new Checker(job);
    } else if (job == Job::group || latest_checker->job == Job::group) {
        const Checker* earlier = std::exchange(latest_checker, new Checker(job));
        latest_checker->has_reported = earlier->has_reported.load();
        earlier->file.discard();
        Thread::forget_job();
    } else {
        latest_checker->layout = std::make_unique<Layout>(latest_checker->pe, latest_checker->pes);
    }
    Checker& checker = *latest_checker;
    checker.suppressions = std::move(suppressions);
    checker.stops_at_first = settings.race_stop;
    checker.handles.reset();
    checker.layout->watch(checker.file.cells(checker.pe), checker.file.symmetric_bytes());
    checker.file.zone(checker.pe).end_of_use = checker.layout->end_of_use();

    for (const ForeignLibrary& library : foreign_libraries) {
        if (dlsym(RTLD_DEFAULT, library.symbol) != nullptr) early_cause = library.cause;
    }
    if (const char* cause = early_cause) checker.expect_unseen_order(cause);
    find_allocators();
    if (has_threads) expect_threads();
    running_ = &checker;
}

void Checker::stop() {
    Checker& checker = *running_.exchange(nullptr);
    report_noted(checker);
    const uint64_t used = checker.layout->end_of_use();
    Layout::stop_watching();
    checker.buffers.clear();
    Findings ignored;
    Shadow(checker.file, checker.pe, ignored).erase(0, used, {}, {{}, {}});
}

void Checker::tell_once(Notice notice, const char* text) const {
    const unsigned bit = 1U << static_cast<unsigned>(notice);
    if ((board().notices.fetch_or(bit) & bit) == 0) say("%s", text);
}

void Checker::expect_unseen_order(const char* cause) const {
    board().has_unseen_order = true;
    std::array<char, 400> text{};
    snprintf(text.data(), text.size(),
             "the race checker cannot see order that comes from %s, so it is not checking that PEs and threads wait "
             "for each other; it still checks that operations are completed",
             cause);
    tell_once(Notice::unseen_order, text.data());
}

void Checker::note_unseen_order(const char* cause) {
    early_cause = cause;
    if (const Checker* checker = running()) checker->expect_unseen_order(cause);
}

}  // namespace quietus::races
