#include "shmem/watch/watchdog.h"

#include <sys/socket.h>

#include <csignal>

#include "common/clock.h"
#include "common/control_channel.h"
#include "common/failure.h"
#include "common/message.h"
#include "common/output.h"
#include "common/resources.h"
#include "shmem/observe/source_line.h"
#include "shmem/watch/thread_census.h"

namespace quietus {
namespace {

constexpr int timeout_status = 124;
// A second into a wait, the program's output goes out: it tells the user how far the PE came, if it never goes on.
constexpr unsigned reports_before_flush = 5;

template <size_t size>
void set_text(std::array<char, size>& to, std::string_view text) {
    text.copy(to.data(), size - 1);
}

}  // namespace

Watchdog::Watchdog(spml::Fabric& fabric, Control& control, Departures& departures, HeldLocks& locks,
                   const Settings& settings)
    : fabric_(fabric), departures_(departures), locks_(locks), settings_(settings), survey_(fabric, control) {
    if (const int channel = control_channel(); channel >= 0) {
        oshrun_ = std::make_unique<Event>(fabric.loop(), channel, Event::When::readable,
                                          [this, channel] { answer_oshrun(channel); });
        oshrun_->enable();
    }
    if (settings.timeout > 0) {
        timeout_ = std::make_unique<Event>(fabric.loop(), [this] { time_is_up(); });
        timeout_->fire_after(from_seconds(settings.timeout));
    }
}

void Watchdog::close() {
    oshrun_.reset();
    timeout_.reset();
}

void Watchdog::bound_waits(uint64_t limit) { deadline_ = now() + limit; }

void Watchdog::stalled(const spml::Stall& stall) {
    if (now() > deadline_) {
        fail(
            "the other PEs have not finalized, and this C library does not say whether the exit is a failure; "
            "call shmem_finalize or shmem_global_exit, or raise SHMEM_PEER_TIMEOUT");
    }
    if (stall.peer >= 0) fabric_.lifelines().suspect(stall.peer);
    std::unique_lock guard(mutex_);
    Wait& wait = waits_[&this_thread];
    wait.site = this_thread.call;
    wait.stall = stall;
    wait.looked_again = true;
    const bool has_lasted = ++wait.reports == reports_before_flush;
    if (has_lasted && settings_.check && wait.site.caller != nullptr) wait.place = source_line(wait.site.caller);
    publish();
    const auto deadlock = fabric_.own_pe() == 0 ? survey_.advance() : std::nullopt;
    guard.unlock();
    if (has_lasted) flush_standard_output();
    if (deadlock) end_on_deadlock(*deadlock);
}

void Watchdog::resumed() {
    const std::lock_guard guard(mutex_);
    waits_.erase(&this_thread);
    survey_.publish_running();
}

void Watchdog::publish() {
    const auto all_waits = [this](auto holds) {
        return std::all_of(waits_.begin(), waits_.end(), [&](const auto& entry) { return holds(entry.second); });
    };
    const bool nobody_can_help =
        departures_.has_departed() || (count_program_threads() == waits_.size() && !has_timers_or_children());
    if (!nobody_can_help || !all_waits([](const Wait& wait) { return wait.stall.needs_program; }) ||
        !fabric_.is_settled()) {
        return survey_.publish_running();
    }
    if (!all_waits([](const Wait& wait) { return wait.looked_again; })) return;
    for (auto& [thread, wait] : waits_) wait.looked_again = false;
    survey_.publish_stuck(whereabouts(waits_.begin()->second));
}

Whereabouts Watchdog::whereabouts(const Wait& wait) const {
    Whereabouts own{};
    own.pe = fabric_.own_pe();
    own.departed = departures_.has_departed();
    if (const auto* subject = std::any_cast<WaitSubject>(&wait.stall.subject)) own.subject = *subject;
    for (const HeldLocks::Entry& held : locks_.held()) {
        if (own.held_count < own.held_locks.size())
            own.held_locks[own.held_count++] = fabric_.memory().own().find(held.lock, 1)->bits;
    }
    set_text(own.call, wait.site.name);
    set_text(own.what, wait.stall.what);
    set_text(own.place, wait.place);
    return own;
}

// A PE that waits when all the others have finalized is a mistake whatever the setting says.
void Watchdog::end_on_deadlock(const std::vector<Whereabouts>& all) const {
    const auto waiting = std::count_if(all.begin(), all.end(), [](const Whereabouts& pe) { return !pe.departed; });
    const bool abandoned = waiting == 1 && all.size() > 1;
    if ((!settings_.deadlock && !abandoned) || job_is_ending() || !claim_explanation()) return;
    write_to_stderr(describe_deadlock(all));
    end_job(failure_status);
}

std::string Watchdog::where() {
    if (departures_.has_departed()) return "finalized, and waiting for the others to do so";
    const std::lock_guard guard(mutex_);
    std::string text;
    for (const auto& [thread, wait] : waits_) {
        text += formatted("%sin %s, waiting %s", text.empty() ? "" : "; ", wait.site.name, wait.stall.what.c_str());
    }
    return text.empty() ? "outside the library, or in calls that do not block" : text;
}

void Watchdog::answer_oshrun(int channel) {
    std::array<char, 64> request{};
    const ssize_t length = recv(channel, request.data(), request.size(), MSG_DONTWAIT);
    if (length > 0) return tell_oshrun("at " + where());
    if (length == 0 || errno == ECONNRESET) kill(getpid(), SIGKILL);  // oshrun is gone, and the job with it
    if (errno != EAGAIN && errno != EINTR) oshrun_->disable();
}

void Watchdog::time_is_up() {
    say("after SHMEM_TIMEOUT of %g s: %s", settings_.timeout, where().c_str());
    tell_oshrun("explained");
    sleep_for(second);  // the other PEs' clocks started a little earlier or later
    end_job(timeout_status);
}

}  // namespace quietus
