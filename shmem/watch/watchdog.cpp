#include "shmem/watch/watchdog.h"

#include <csignal>

#include "common/ending/ending.h"
#include "common/ending/failure.h"
#include "common/launch/control_channel.h"
#include "common/output/message.h"
#include "common/output/output.h"
#include "common/system/clock.h"
#include "shmem/observe/source_line.h"
#include "shmem/watch/thread_places.h"

namespace quietus {
namespace {

// A second into a wait, the program's output goes out: it tells the user how far the PE came, if it never goes on.
constexpr unsigned reports_before_flush = 5;

template <size_t size>
void set_text(std::array<char, size>& to, std::string_view text) {
    text.copy(to.data(), size - 1);
}

// A call from the library's exit handler has no caller to name.
std::string place_of(const Site& site) { return site.caller != nullptr ? source_line(site.caller) : "exit"; }

}  // namespace

Watchdog::Watchdog(spml::Fabric& fabric, Control& control, Departures& departures, HeldLocks& locks,
                   const Settings& settings)
    : fabric_(fabric),
      departures_(departures),
      locks_(locks),
      settings_(settings),
      survey_(fabric, control),
      profile_(fabric, control, settings) {
    track_forks();
    if (const int channel = control_channel(); channel >= 0) {
        oshrun_ = std::make_unique<Event>(fabric.loop(), channel, Event::When::readable, [this] { answer_oshrun(); });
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
    profile_.close();
}

void Watchdog::bound_waits(uint64_t limit) { deadline_ = now() + limit; }

void Watchdog::stalled(const spml::Stall& stall) {
    if (now() > deadline_) {
        fail(
            "the other PEs have not finalized, and this C library does not say whether the exit is a failure; "
            "call shmem_finalize or shmem_global_exit, or raise SHMEM_PEER_TIMEOUT");
    }
    if (stall.peer >= 0) fabric_.lifelines().suspect(stall.peer);
    const Site site{this_thread.call.name, remember_place(this_thread.call.caller)};
    const std::string place = survey_.wants_places() && !departures_.has_departed() ? place_of(site) : "";
    std::unique_lock guard(mutex_);
    Wait& wait = waits_[&this_thread];
    wait.thread = gettid();
    wait.site = site;
    wait.stall = stall;
    if (!place.empty()) wait.place = place;
    wait.looked_again = true;
    const bool has_lasted = ++wait.reports == reports_before_flush;
    if (settings_.deadlock) publish();
    const auto result = fabric_.own_pe() == 0 && settings_.deadlock ? survey_.advance() : std::nullopt;
    guard.unlock();
    if (has_lasted) flush_standard_output();
    if (result) report(*result);
}

void Watchdog::resumed() {
    const std::lock_guard guard(mutex_);
    waits_.erase(&this_thread);
    survey_.publish_running();
}

void Watchdog::publish() {
    const auto needs_program = [](const auto& entry) { return entry.second.stall.needs_program; };
    const auto blocked = std::find_if(waits_.begin(), waits_.end(), needs_program);
    if (blocked == waits_.end()) return survey_.publish_running();
    if (!std::all_of(waits_.begin(), waits_.end(), [](const auto& entry) { return entry.second.looked_again; })) return;
    Whereabouts own = whereabouts(blocked->second);
    for (auto& [thread, wait] : waits_) {
        wait.looked_again = false;
        own.waits_on_variable |= !wait.stall.subject.has_value();
    }
    own.waker = std::all_of(waits_.begin(), waits_.end(), needs_program) ? find_waker() : Waker::transfer;
    survey_.publish_blocked(own);
}

Waker Watchdog::find_waker() {
    if (!fabric_.is_settled()) return Waker::transfer;
    if (departures_.has_departed()) return Waker::none;
    std::vector<int> waiting;
    waiting.reserve(waits_.size());
    for (const auto& [thread, wait] : waits_) waiting.push_back(wait.thread);
    return wakers_.find(waiting);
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

void Watchdog::report(const DeadlockSurvey::Result& result) const {
    if (job_is_ending()) return;
    if (!result.is_deadlock) return write_to_stderr(describe_standstill(result.all));
    if (!claim_explanation()) return;
    write_to_stderr(describe_deadlock(result.all));
    end_job(failure_status);
}

std::string Watchdog::where(bool with_places) {
    if (departures_.has_departed()) return "finalized, and waiting for the others to do so";
    std::unique_lock guard(mutex_);
    const auto waits = waits_;
    guard.unlock();
    std::string text;
    for (const auto& [thread, wait] : waits) {
        text += formatted("%sin %s, waiting %s", text.empty() ? "" : "; ", wait.site.name, wait.stall.what.c_str());
        if (with_places) text += " (at " + place_of(wait.site) + ")";
    }
    if (!text.empty()) return text;
    const std::string place = with_places ? place_of_running_thread(init_thread_) : "";
    return "outside the library, or in calls that do not block" + (place.empty() ? "" : " (at " + place + ")");
}

void Watchdog::answer_oshrun() {
    if (control_channel() < 0) return oshrun_->disable();  // the program has closed it
    const std::optional<std::string> request = hear_from_oshrun(0);
    if (request == "profile") {
        profile_.write([] { tell_oshrun("written"); });
    } else if (request == "where") {
        tell_oshrun("roughly " + where(false));  // source lines may take longer than oshrun waits
        tell_oshrun("at " + where(true));
    } else if (request == "ending") {
        advance(JobEvent::news_of_ending);
    } else if (request && request->empty()) {
        kill(getpid(), SIGKILL);  // oshrun is gone, and the job with it
    }
}

void Watchdog::time_is_up() {
    flush_all_output();
    say("after SHMEM_TIMEOUT of %g s: %s", settings_.timeout, where(true).c_str());
    tell_oshrun("explained");
    if (profile_.is_wanted()) return profile_.write([] { end_job(timeout_status); });
    sleep_for(second);  // the other PEs' clocks started a little earlier or later
    end_job(timeout_status);
}

}  // namespace quietus
