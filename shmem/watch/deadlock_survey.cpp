#include "shmem/watch/deadlock_survey.h"

#include <algorithm>

#include "common/base/packing.h"
#include "common/system/clock.h"

namespace quietus {
namespace {

// A wait reports every 200 ms, so a round takes 600.
constexpr uint64_t round_interval = 500 * millisecond;
constexpr int rounds_for_deadlock = 3;
constexpr int rounds_for_standstill = 17;

}  // namespace

DeadlockSurvey::DeadlockSurvey(spml::Fabric& fabric, Control& control)
    : fabric_(fabric),
      control_(control),
      statuses_(fabric.machine().attach<Status>(spml::status_key, fabric.machine().size())),
      wants_places_(fabric.machine().attach<std::atomic<bool>>(spml::places_key, 1)) {
    control.serve(Topic::examination, [this](int source, std::string_view request) {
        control_.answer(source, Topic::examination, bytes_of(examine_machine(Unpacker(request).value<bool>())));
    });
    control.serve(Topic::report, [this](int source, std::string_view) {
        for (const Whereabouts& pe : whereabouts_on_machine()) control_.answer(source, Topic::report, bytes_of(pe));
    });
}

void DeadlockSurvey::publish_blocked(const Whereabouts& whereabouts) {
    Status& own = statuses_[fabric_.machine().own_index()];
    const std::lock_guard guard(own.lock);
    own.findings &= ~is_silent;
    if (!std::exchange(own.is_blocked, true)) own.findings |= has_run;
    if (whereabouts.waker != Waker::none)
        own.findings |= whereabouts.waker == Waker::signal_handler || whereabouts.waker == Waker::mpi ? handles_signals
                                                                                                      : may_be_woken;
    if (whereabouts.waits_on_variable) own.findings |= waits_on_variable;
    own.whereabouts = whereabouts;
}

void DeadlockSurvey::publish_running() {
    Status& own = statuses_[fabric_.machine().own_index()];
    const std::lock_guard guard(own.lock);
    own.is_blocked = false;
}

uint8_t DeadlockSurvey::examine_machine(bool ask_for_places) {
    *wants_places_ = ask_for_places;
    uint8_t findings = 0;
    for (Status& status : std::span(statuses_, fabric_.machine().size())) {
        const std::unique_lock guard(status.lock, std::try_to_lock);  // its owner may be stopped in a debugger
        if (!guard) {
            findings |= is_silent;
            continue;
        }
        findings |= std::exchange(status.findings, is_silent);
        if (!status.is_blocked) findings |= has_run;
        if (!status.whereabouts.departed && status.whereabouts.place[0] == 0) findings |= lacks_place;
    }
    return findings;
}

std::vector<Whereabouts> DeadlockSurvey::whereabouts_on_machine() {
    std::vector<Whereabouts> all;
    for (Status& status : std::span(statuses_, fabric_.machine().size())) {
        const std::lock_guard guard(status.lock);
        all.push_back(status.whereabouts);
    }
    return all;
}

void DeadlockSurvey::start_round() {
    const bool report_is_near =
        hopeless_rounds_ > 0 || (!has_reported_standstill_ && blocked_rounds_ >= rounds_for_standstill - 2);
    findings_ = examine_machine(report_is_near);
    answers_due_ = (findings_ & has_run) == 0 ? control_.ask_machines(Topic::examination, bytes_of(report_is_near)) : 0;
    stage_ = Stage::examining;
}

void DeadlockSurvey::finish_round() {
    const auto found = [this](int any_of) { return (findings_ & any_of) != 0; };
    const bool is_hopeless =
        !found(has_run | is_silent | may_be_woken) && !(found(handles_signals) && found(waits_on_variable));
    hopeless_rounds_ = is_hopeless ? hopeless_rounds_ + 1 : 0;
    blocked_rounds_ = found(has_run) ? 0 : blocked_rounds_ + (found(is_silent) ? 0 : 1);
    next_round_ = now() + round_interval;
    stage_ = Stage::resting;

    const bool is_deadlock = hopeless_rounds_ >= rounds_for_deadlock;
    const bool is_standstill =
        !is_hopeless && !found(is_silent) && blocked_rounds_ >= rounds_for_standstill && !has_reported_standstill_;
    if (found(lacks_place) || !(is_deadlock || is_standstill)) return;
    has_reported_standstill_ = true;
    stage_ = Stage::reporting;
    result_ = {is_deadlock, whereabouts_on_machine()};
    control_.ask_machines(Topic::report);
}

std::optional<DeadlockSurvey::Result> DeadlockSurvey::advance() {
    if (stage_ == Stage::resting && now() >= next_round_) start_round();
    if (stage_ == Stage::examining) {
        for (std::optional<std::string> answer; answers_due_ > 0 && (answer = control_.take_answer(Topic::examination));
             answers_due_--) {
            findings_ |= Unpacker(*answer).value<uint8_t>();
        }
        if (answers_due_ == 0) finish_round();
    }
    if (stage_ != Stage::reporting) return std::nullopt;
    std::vector<Whereabouts>& all = result_.all;
    while (const auto answer = control_.take_answer(Topic::report))
        all.push_back(Unpacker(*answer).value<Whereabouts>());
    if (all.size() < static_cast<size_t>(fabric_.size())) return std::nullopt;
    std::sort(all.begin(), all.end(), [](const Whereabouts& a, const Whereabouts& b) { return a.pe < b.pe; });
    stage_ = Stage::resting;
    hopeless_rounds_ = 0;
    return std::move(result_);
}

}  // namespace quietus
