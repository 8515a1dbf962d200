#include "shmem/lifecycle/exit_handlers.h"

#include <cstdlib>
#include <optional>
#include <utility>

#include "common/ending/failure.h"
#include "common/launch/control_channel.h"
#include "common/output/output.h"
#include "common/system/clock.h"
#include "config.h"
#include "shmem/lifecycle/early_end.h"
#include "shmem/lifecycle/last_thread.h"
#include "shmem/lifecycle/runtime.h"
#include "shmem/lifecycle/teardown.h"
#include "shmem/watch/fatal_signals.h"
#include "shmem/watch/thread_census.h"

namespace quietus {
namespace {

// Empty where the C library does not tell its handlers.
using ExitStatus = std::optional<int>;

#if defined(HAVE_ON_EXIT) && !defined(QUIETUS_NO_ON_EXIT)
template <void (*handler)(ExitStatus)>
void register_handler() {
    on_exit([](int status, void*) { handler(status & 0xff); }, nullptr);
}
#else
template <void (*handler)(ExitStatus)>
void register_handler() {
    atexit([] { handler(std::nullopt); });
}
#endif

// A second thread that calls exit takes the next handler off the list, and ends the process when there is none. Spare
// copies of the last handler catch such threads.
constexpr int copies_of_last_handler = 8;
constexpr uint64_t longest_global_exit = 10 * second;
constexpr Site exit_site{"exit"};

std::atomic<pid_t> exiting_thread{0};
std::atomic<bool> exit_is_handled{false};
pid_t owner = 0;
[[gnu::tls_model("initial-exec")]] constinit thread_local bool exit_has_failed = false;

void note_status(ExitStatus status) { exit_has_failed = status.value_or(0) != 0; }

// exit destroys its thread's thread_local objects first. A handler that is registered then runs before all others.
struct ExitWatch {
    ExitWatch() = default;
    ExitWatch(const ExitWatch&) = delete;
    ExitWatch& operator=(const ExitWatch&) = delete;
    ~ExitWatch() { register_handler<note_status>(); }
};

// Of the threads that call exit, the first finalizes the PE.
bool is_first_to_exit() {
    pid_t first = 0;
    return exiting_thread.compare_exchange_strong(first, gettid()) || first == gettid();
}

bool has_called_global_exit() { return phase() == Phase::exiting_job && this_thread.closes_gate; }

// A child made without fork() has run no fork handler.
bool is_a_pe() { return phase() != Phase::before_init && !is_forked_child() && getpid() == owner; }

bool is_inside_library() { return this_thread.call.name != nullptr || this_thread.closes_gate || is_library_thread(); }

void bound_waits_if_unknown(ExitStatus status) {
    if (!status && phase() == Phase::running)
        runtime().watchdog.bound_waits(from_seconds(runtime().settings.peer_timeout));
}

void start_pes_handler(ExitStatus status) {
    if (!is_a_pe() || phase() != Phase::running || status.value_or(0) != 0 || is_inside_library() || job_is_ending())
        return;
    if (!is_first_to_exit()) sleep_forever();
    const Call call(exit_site, Call::any_time);
    bound_waits_if_unknown(status);
    complete_and_meet();
}

// After SIGTERM many programs save their state and exit with a non-zero status. The other PEs may not be done yet.
[[noreturn]] void leave_with_failure(int status) {
    if (!(program_takes_sigterm() ? job_begins_saving() : job_is_saving())) end_job(status);
    flush_all_output();
    tell_oshrun("saved");
    sleep_forever();
}

void last_handler(ExitStatus status) {
    if (!is_a_pe() || exit_is_handled) return;
    register_handler<last_handler>();
    if (has_called_global_exit()) early_end->finish_global_exit();
    if (phase() == Phase::exiting_job) sleep_forever();
    if (phase() != Phase::finalized && phase() != Phase::ended_at_exit) {
        if (status.value_or(0) != 0) leave_with_failure(*status);
        if (is_inside_library() || phase() == Phase::starting) {
            fail(
                "exit was called from inside the library, by a signal handler or a callback, so the PE cannot "
                "finalize; set a flag there and exit from the program's own code");
        }
    }
    if (!is_first_to_exit()) sleep_forever();
    if (phase() != Phase::finalized) {
        Call call(exit_site, Call::any_time);
        bound_waits_if_unknown(status);
        tear_down(Teardown::at_exit, call);
    }
    if (ProcessManager* launcher = failure_context().manager) launcher->finalize();
    exit_is_handled = true;
}

void in_forked_child() {
    if (phase() == Phase::before_init) {
        owner = getpid();
        return;
    }
    spml::close_direct_path();
    if (has_runtime()) runtime().contexts.close_routes();
    advance(PhaseEvent::fork);
}

}  // namespace

void register_process_handlers() {
    if (owner != 0) return;
    owner = getpid();
    spml::register_fork_handlers(in_forked_child);
    for (int copy = 0; copy < copies_of_last_handler; copy++) register_handler<last_handler>();
}

void register_start_pes_handler() { register_handler<start_pes_handler>(); }

void watch_for_failing_exit() {
    static thread_local bool has_asked = false;
    if (std::exchange(has_asked, true) || gettid() != getpid()) return;  // other threads would each leave a handler
    [[maybe_unused]] static thread_local const ExitWatch watch;
}

bool exits_with_failure() { return exit_has_failed; }

void global_exit(int status, bool inside_call) {
    if (has_called_global_exit()) early_end->finish_global_exit();  // from one of its own exit handlers
    const ProcessManager* manager = failure_context().manager;
    if (manager == nullptr || !manager->is_group()) tell_oshrun("global_exit");  // it would end the other groups too
    if (!advance(PhaseEvent::global_exit)) {
        if (phase() == Phase::exiting_job) sleep_forever();  // another thread was first
        end_job(status);
    }
    end_job_within(longest_global_exit, status);
    status = early_end->begin_global_exit(status, !inside_call);
    if (inside_call) early_end->finish_global_exit();
    this_thread.call = {};
    exit(status);
}

}  // namespace quietus

extern "C" [[gnu::visibility("default")]] void quietus_startup(void* data_end, void* bss_end) {
    if (!quietus::spml::set_static_markers(data_end, bss_end)) return;
    quietus::register_process_handlers();
    quietus::exit_after_last_thread();
}
