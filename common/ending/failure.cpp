#include "common/ending/failure.h"

#include <pthread.h>
#include <sys/time.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <csignal>
#include <cstdarg>
#include <cstdio>

#include "common/ending/ending.h"
#include "common/launch/control_channel.h"
#include "common/launch/process_manager.h"
#include "common/output/message.h"
#include "common/output/output.h"
#include "common/system/call_chain.h"
#include "common/system/clock.h"
#include "common/system/process_limits.h"
#include "common/system/signal_block.h"
#include "common/threads/current_call.h"

namespace quietus {
namespace {

constexpr uint64_t longest_ending = 4 * second;
constexpr uint64_t wait_per_turn = 40 * millisecond;

constinit FailureContext context;
std::atomic<bool> explaining{false};
std::atomic<int> overdue_status{0};
std::atomic<bool> has_deadline{false};

[[noreturn]] void abort_job(int status) {
    ProcessManager* manager = context.manager;
    if (manager != nullptr && !is_forked_child()) manager->abort(status);
    _exit(status);
}

void on_overdue(int /*signal*/) {
    // The launcher's abort may block too. The next alarm then finds it under way.
    static std::atomic<bool> aborting{false};
    if (aborting.exchange(true)) _exit(overdue_status);
    abort_job(overdue_status);
}

}  // namespace

FailureContext& failure_context() { return context; }

void end_job_within(uint64_t delay, int status) {
    overdue_status = status;
    has_deadline = true;
    set_alarm(delay, on_overdue);
}

void set_alarm(uint64_t delay, void (*handler)(int)) {
    // In this order, neither an earlier timer reaches the new handler nor the new timer an earlier handler.
    alarm(0);
    struct sigaction action {};
    action.sa_handler = handler;
    action.sa_flags = SA_NODEFER | SA_RESTART;
    sigaction(SIGALRM, &action, nullptr);
    const itimerval timer{{1, 0}, to_timeval(delay)};
    setitimer(ITIMER_REAL, &timer, nullptr);
    mask_signal(SIG_UNBLOCK, SIGALRM);
}

bool claim_explanation() {
    if (explaining.exchange(true)) return false;
    if (is_forked_child()) return true;
    std::atomic<int>* speaker = context.speaker;
    if (speaker != nullptr && speaker->exchange(1) != 0) return false;
    tell_oshrun("explained");
    return true;
}

void wait_for_turn_to_speak() {
    const int turn = context.turn >= 0 ? context.turn.load() : message_pe();
    sleep_for(wait_per_turn * std::bit_width(static_cast<unsigned>(turn)));
}

void end_job(int status) {
    end_job_within(longest_ending, status);
    if (is_forked_child()) _exit(status);  // its buffers hold copies of the parent's output
    flush_all_output();
    if (auto* tell_neighbours = context.tell_neighbours.load()) tell_neighbours(status);
    abort_job(status);
}

void fail(const char* format, ...) {
    std::array<char, 800> cause{};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause.data(), cause.size(), format, arguments);
    va_end(arguments);

    end_job_within(2 * longest_ending, failure_status);
    if (!is_forked_child()) flush_standard_output();
    const Site site = this_thread.alias.name != nullptr ? this_thread.alias : this_thread.call;
    if (!claim_explanation()) sleep_forever();
    wait_for_turn_to_speak();

    const std::string text = cause.data() + limit_behind(cause.data());
    auto* locate = context.locate_caller.load();
    if (site.name == nullptr) {
        say("%s", text.c_str());
    } else if (locate != nullptr && site.caller != nullptr) {
        say("%s: %s (at %s)", site.name, text.c_str(), locate(remember_place(site.caller)).c_str());
    } else {
        say("%s: %s", site.name, text.c_str());
    }
    end_job(failure_status);
}

void await_end_of_job() {
    if (!has_deadline && !job_is_saving()) {
        end_job_within(job_has_failed() ? longest_ending : 5 * longest_ending, failure_status);
        flush_all_output();
    }
    if (auto* follow_ending = context.follow_ending.load(); follow_ending != nullptr && job_is_ending())
        follow_ending();
    sleep_forever();
}

void sleep_forever() {
    for (;;) pause();
}

}  // namespace quietus
