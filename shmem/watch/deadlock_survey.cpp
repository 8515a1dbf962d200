#include "shmem/watch/deadlock_survey.h"

#include <algorithm>

#include "common/clock.h"
#include "common/packing.h"

namespace quietus {
namespace {

constexpr uint64_t round_interval = 500 * millisecond;
constexpr int rounds_for_proof = 3;

}  // namespace

DeadlockSurvey::DeadlockSurvey(spml::Fabric& fabric, Control& control)
    : fabric_(fabric),
      control_(control),
      statuses_(fabric.machine().attach<Status>(spml::status_key, fabric.machine().size())) {
    control.serve(Topic::examination, [this](int source, std::string_view) {
        control_.answer(source, Topic::examination, examine_machine() ? "stuck" : "");
    });
    control.serve(Topic::report, [this](int source, std::string_view) {
        for (const Whereabouts& pe : whereabouts_on_machine()) control_.answer(source, Topic::report, bytes_of(pe));
    });
}

void DeadlockSurvey::publish_stuck(const Whereabouts& whereabouts) {
    Status& own = statuses_[fabric_.machine().own_index()];
    const std::lock_guard guard(own.lock);
    if (!std::exchange(own.is_stuck, true)) own.serial++;
    own.beats++;
    own.whereabouts = whereabouts;
}

void DeadlockSurvey::publish_running() {
    Status& own = statuses_[fabric_.machine().own_index()];
    const std::lock_guard guard(own.lock);
    own.is_stuck = false;
}

// Whether every PE here is stuck as it was at the last examination, and has looked again since.
bool DeadlockSurvey::examine_machine() {
    seen_.resize(fabric_.machine().size());
    bool unchanged = true;
    for (size_t index = 0; index < seen_.size(); index++) {
        Status& status = statuses_[index];
        const std::unique_lock guard(status.lock, std::try_to_lock);  // its owner may be stopped in a debugger
        if (!guard) return false;
        unchanged &= status.is_stuck && status.serial == seen_[index].serial && status.beats > seen_[index].beats;
        seen_[index] = {status.serial, status.beats};
    }
    return unchanged;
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
    all_stuck_ = examine_machine();
    answers_due_ = all_stuck_ ? control_.ask_machines(Topic::examination) : 0;
    stage_ = Stage::examining;
}

void DeadlockSurvey::finish_round() {
    next_round_ = now() + round_interval;
    stuck_rounds_ = all_stuck_ ? stuck_rounds_ + 1 : 0;
    stage_ = stuck_rounds_ == rounds_for_proof ? Stage::reporting : Stage::resting;
    if (stage_ != Stage::reporting) return;
    reported_ = whereabouts_on_machine();
    control_.ask_machines(Topic::report);
}

std::optional<std::vector<Whereabouts>> DeadlockSurvey::advance() {
    if (stage_ == Stage::resting && now() >= next_round_) start_round();
    if (stage_ == Stage::examining) {
        for (std::optional<std::string> answer; answers_due_ > 0 && (answer = control_.take_answer(Topic::examination));
             answers_due_--) {
            all_stuck_ &= !answer->empty();
        }
        if (answers_due_ == 0) finish_round();
    }
    if (stage_ != Stage::reporting) return std::nullopt;
    while (const auto answer = control_.take_answer(Topic::report))
        reported_.push_back(Unpacker(*answer).value<Whereabouts>());
    if (reported_.size() < static_cast<size_t>(fabric_.size())) return std::nullopt;
    std::sort(reported_.begin(), reported_.end(),
              [](const Whereabouts& a, const Whereabouts& b) { return a.pe < b.pe; });
    stage_ = Stage::resting;
    stuck_rounds_ = 0;
    return std::move(reported_);
}

}  // namespace quietus
