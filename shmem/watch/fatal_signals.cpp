#include "shmem/watch/fatal_signals.h"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <utility>

#include "common/base/bits.h"
#include "common/ending/ending.h"
#include "common/ending/failure.h"
#include "common/output/message.h"
#include "common/output/output.h"
#include "common/system/clock.h"
#include "common/system/signal_block.h"
#include "common/threads/current_call.h"
#include "shmem/observe/source_line.h"
#include "shmem/watch/thread_places.h"

namespace quietus {
namespace {

struct Crash {
    int signal;
    const char* name;  // strsignal may allocate
};
constexpr std::array<Crash, 5> crashes = {{{SIGSEGV, "a segmentation fault"},
                                           {SIGBUS, "a bus error"},
                                           {SIGFPE, "an arithmetic exception"},
                                           {SIGILL, "an illegal instruction"},
                                           {SIGABRT, "a call of abort"}}};

// A crash may have left malloc locked, and then the search for its source line never ends.
constexpr uint64_t longest_report = 3 * second;
constexpr uint64_t longest_flush = second;
constexpr int most_postponements = 1000;

pid_t handling_process = 0;
std::array<struct sigaction, NSIG> previous_actions{};
std::atomic<int> fatal_signal{0};
std::atomic<pid_t> crashed_thread{0};
std::array<char, 200> crash_line{};
std::atomic<bool> crash_line_is_due{false};

struct sigaction action_of(int signal) {
    struct sigaction action {};
    sigaction(signal, nullptr, &action);
    return action;
}

// gfortran's run-time library has one handler for every fatal signal, which prints a backtrace and ends the process.
bool is_fortran_backtrace(const struct sigaction& action) {
    Dl_info object{};
    return dladdr(reinterpret_cast<void*>(action.sa_handler), &object) != 0 && object.dli_fname != nullptr &&
           strstr(object.dli_fname, "/libgfortran.") != nullptr;
}

// It arrives when the handler returns, so that a core dump shows the interrupted code on top.
void raise_again(int signal) {
    sigaction(signal, &previous_actions[signal], nullptr);
    mask_signal(SIG_BLOCK, signal);
    raise(signal);
}

void say_crash_line(const char* place) {
    if (crash_line_is_due.exchange(false)) say(*place != 0 ? "%s (at %s)" : "%s%s", crash_line.data(), place);
}

[[noreturn]] void die_now(int /*signal*/ = 0) {
    say_crash_line("");
    raise_again(fatal_signal);
    mask_signal(SIG_UNBLOCK, fatal_signal);
    _exit(128 + fatal_signal);  // a container's first process is immune to signals that it does not handle
}

void write_crash_line(int signal, const siginfo_t& info) {
    const auto* crash = std::find_if(crashes.begin(), crashes.end(), [&](Crash one) { return one.signal == signal; });
    std::array<char, 64> cause{};
    if (info.si_code <= 0 && (info.si_pid != getpid() || signal != SIGABRT)) {
        snprintf(cause.data(), cause.size(), "signal %d, sent by process %d", signal, info.si_pid);
    } else if ((signal == SIGSEGV || signal == SIGBUS) && info.si_code != SI_KERNEL) {
        snprintf(cause.data(), cause.size(), "%s on address 0x%zx", crash->name, address_of(info.si_addr));
    } else {
        snprintf(cause.data(), cause.size(), "%s", crash->name);
    }
    const char* call = this_thread.call.name;
    snprintf(crash_line.data(), crash_line.size(), "%s%scrashed with %s", call != nullptr ? call : "",
             call != nullptr ? ": " : "", cause.data());
}

void on_crash(int signal, siginfo_t* info, void* /*context*/) {
    if (getpid() != handling_process) return raise_again(signal);  // its buffers hold copies of the parent's output
    if (pid_t first = 0; !crashed_thread.compare_exchange_strong(first, gettid())) {
        if (first == gettid()) die_now();
        sleep_forever();
    }
    fatal_signal = signal;
    set_alarm(longest_report, die_now);
    write_crash_line(signal, *info);
    const bool speaks = !job_has_failed() && claim_explanation();
    abort_this_pe_only();
    crash_line_is_due = speaks;
    flush_in_signal_handler();
    // The launcher would answer this PE's death by ending the one that speaks.
    if (!speaks) sleep_forever();
    say_crash_line(source_lines(interrupted_calls()).c_str());
    if (auto* last_words = failure_context().last_words.load()) last_words();
    alarm(0);
    raise_again(signal);
}

void flush_and_die(int /*signal*/) {
    static std::atomic<int> postponements{0};
    const int programs_errno = errno;
    set_alarm(longest_flush, die_now);
    if (!signal_interrupted_a_flush()) {
        flush_in_signal_handler();
    } else if (postponements++ < most_postponements) {
        set_alarm(200 * microsecond, flush_and_die);
        errno = programs_errno;
        return;
    }
    die_now();
}

void on_request_to_end(int signal, siginfo_t* /*info*/, void* /*context*/) {
    if (getpid() != handling_process) return raise_again(signal);
    if (int first = 0; fatal_signal.compare_exchange_strong(first, signal)) {
        abort_this_pe_only();
        return flush_and_die(signal);
    }
    if (crashed_thread != 0 && !crash_line_is_due) die_now();
}

// A stack that has overflowed has no room for the handler.
void provide_signal_stack() {
    static std::array<char, 256 * kibibyte> memory;
    stack_t stack{};
    if (sigaltstack(nullptr, &stack) != 0 || (stack.ss_flags & SS_DISABLE) == 0) return;
    stack = {.ss_sp = memory.data(), .ss_flags = 0, .ss_size = memory.size()};
    sigaltstack(&stack, nullptr);
}

void handle(int signal, void (*handler)(int, siginfo_t*, void*)) {
    const struct sigaction previous = action_of(signal);
    if (previous.sa_handler != SIG_DFL && !is_fortran_backtrace(previous)) return;
    previous_actions[signal] = previous;
    struct sigaction action {};
    action.sa_sigaction = handler;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER | SA_RESTART;
    sigaction(signal, &action, nullptr);
}

}  // namespace

void handle_fatal_signals() {
    if (std::exchange(handling_process, getpid()) != 0) return;
    provide_signal_stack();
    for (const Crash& crash : crashes) handle(crash.signal, on_crash);
    for (const int signal : {SIGTERM, SIGINT}) handle(signal, on_request_to_end);
}

bool program_takes_sigterm() {
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
    return action_of(SIGTERM).sa_sigaction != on_request_to_end || sigismember(&blocked, SIGTERM) == 1;
}

bool program_handles_signals() {
    // A thread brings these on itself, which one that waits does not.
    constexpr std::array faults = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGSYS, SIGPIPE, SIGXFSZ};
    const auto crash_reporter = action_of(SIGSYS).sa_handler;
    for (int signal = 1; signal < NSIG; signal++) {
        const struct sigaction action = action_of(signal);
        if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN || action.sa_sigaction == on_request_to_end)
            continue;
        if ((signal == SIGQUIT || signal == SIGXCPU) && action.sa_handler == crash_reporter) continue;
        if (std::find(faults.begin(), faults.end(), signal) == faults.end()) return true;
    }
    return false;
}

}  // namespace quietus
