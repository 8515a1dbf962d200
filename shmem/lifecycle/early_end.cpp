#include "shmem/lifecycle/early_end.h"

#include "common/base/packing.h"
#include "common/ending/failure.h"
#include "common/launch/control_channel.h"
#include "common/launch/process_manager.h"
#include "common/output/output.h"
#include "common/system/clock.h"

namespace quietus {
namespace {

constexpr uint64_t time_to_warn = 100 * millisecond;
constexpr uint64_t time_to_flush = 3 * second;
// A launcher that has not ended this PE by then is not going to.
constexpr uint64_t patience_after_failure = 1500 * millisecond;
constexpr uint64_t patience_after_global_exit = 15 * second;

}  // namespace

EarlyEnd::EarlyEnd(spml::Fabric& fabric, Control& control)
    : fabric_(fabric),
      control_(control),
      shared_(*fabric.machine().attach<Shared>(spml::ending_key, 1)),
      bell_(std::make_unique<Event>(fabric.loop(), fabric.machine().bell(), Event::When::readable,
                                    [this] {
                                        bell_->disable();  // the bell is never reset, so that it wakes every PE
                                        heard_at_ = now();
                                        follow();
                                    })),
      timer_(std::make_unique<Event>(fabric.loop(), [this] { follow(); })) {
    bell_->enable();
    control.serve(Topic::global_exit, [this](int source, std::string_view request) {
        askers_.push_back(source);
        tell_machine(JobEvent::global_exit, Unpacker(request).value<int>());
    });
    control.serve(Topic::leave,
                  [this](int, std::string_view) { tell_machine(JobEvent::all_have_flushed, std::nullopt); });
}

void EarlyEnd::close() {
    bell_.reset();
    timer_.reset();
}

void EarlyEnd::tell_machine(JobEvent event, std::optional<int> status) {
    int unknown = 0;
    if (status) shared_.status.compare_exchange_strong(unknown, (*status & 0xff) + 1);
    advance(event);
    ring_event_descriptor(fabric_.machine().bell());
}

int EarlyEnd::status() const { return shared_.status != 0 ? shared_.status - 1 : failure_status; }

void EarlyEnd::announce_failure(int status) {
    is_caller_ = true;
    tell_machine(JobEvent::failure, status);
    warn_other_machines();
    if (fabric_.uses_ucx()) sleep_until([this] { return shared_.warned == fabric_.machine().size(); }, time_to_warn);
}

void EarlyEnd::warn_other_machines() {
    if (has_warned_.exchange(true)) return;
    fabric_.lifelines().announce_job_ending();
    shared_.warned++;
}

void EarlyEnd::flush() {
    if (has_flushed_.exchange(true)) return;
    flush_all_output();
    shared_.flushed++;
}

void EarlyEnd::take_step(uint64_t heard_at) {
    const JobState state = job_state();
    const bool is_global_exit = state == JobState::flushing || state == JobState::leaving;
    warn_other_machines();
    if (is_global_exit) flush();
    if (is_caller_) return;
    if (state == JobState::leaving) leave();
    if (now() - heard_at > (is_global_exit ? patience_after_global_exit : patience_after_failure)) {
        end_job_within(time_to_flush, status());
        flush();
        _exit(status());
    }
}

// On the progress thread, every millisecond from the bell on.
void EarlyEnd::follow() {
    obey_job_state();
    take_step(heard_at_);
    if (all_flushed()) {
        for (const int asker : std::exchange(askers_, {})) control_.answer(asker, Topic::global_exit, {});
    }
    timer_->fire_after(millisecond);
}

void EarlyEnd::follow_in_place() {
    for (const uint64_t start = now();; sleep_for(millisecond)) take_step(start);
}

int EarlyEnd::begin_global_exit(int status, bool can_send) {
    is_caller_ = true;
    flush();
    tell_machine(JobEvent::global_exit, status);
    int answers_due = can_send ? control_.ask_machines(Topic::global_exit, bytes_of(this->status())) : 0;
    all_confirmed_ = sleep_until(
        [&] {
            while (control_.take_answer(Topic::global_exit)) answers_due--;
            return (answers_due <= 0 && all_flushed()) || job_has_failed();
        },
        time_to_flush);
    all_confirmed_ &= !job_has_failed() && (can_send || fabric_.directory().machines() == 1);
    return this->status();
}

void EarlyEnd::finish_global_exit() {
    flush_all_output();  // what the program's exit handlers wrote
    // An abort loses the status under Slurm and alarms the user under mpirun, so there it is only the backstop.
    ProcessManager& manager = *failure_context().manager;
    if (!all_confirmed_ || (control_channel() >= 0 && !manager.is_group())) manager.abort(status());
    if (all_confirmed_) {
        tell_machine(JobEvent::all_have_flushed, std::nullopt);
        if (control_.ask_machines(Topic::leave) > 0) sleep_for(time_to_warn);
    }
    leave();
}

void EarlyEnd::leave() const {
    failure_context().manager.load()->finalize();
    _exit(status());
}

}  // namespace quietus
