#include "spml/bootstrap/init_watch.h"

#include <optional>
#include <string>

#include "common/ending/failure.h"
#include "common/launch/control_channel.h"
#include "common/output/message.h"
#include "common/output/output.h"
#include "common/system/clock.h"

namespace quietus::spml {
namespace {

constexpr int seconds_of_standstill = 10;
constexpr int answer_limit_ms = 2000;
constexpr const char* unknown_absentees = "PEs that have not called it, or are slow to start";

// Nothing if another PE has asked the same already, and so speaks for all.
std::optional<std::string> ask_who_is_missing(std::string_view question) {
    constexpr std::string_view label = "missing ";
    tell_oshrun(question);
    for (std::string answer; !(answer = hear_from_oshrun(answer_limit_ms).value_or("")).empty();) {
        if (answer == "told") return std::nullopt;
        if (answer.starts_with(label)) return answer.substr(label.size());
    }
    return unknown_absentees;
}

}  // namespace

InitWatch::InitWatch(const Settings& settings, int rank, int size, bool is_group)
    : start_(now()),
      timeout_(settings.timeout),
      owes_report_(settings.deadlock),
      rank_(rank),
      size_(size),
      call_(is_group ? "shmemx_init_group" : "shmem_init"),
      can_ask_oshrun_(!is_group && control_channel() >= 0) {}

// Only oshrun knows who is missing. Under other launchers the PEs cannot even agree who speaks.
void InitWatch::check() {
    const uint64_t waited = now() - start_;
    if (timeout_ > 0 && waited > from_seconds(timeout_)) {
        flush_all_output();
        const auto missing = can_ask_oshrun_ ? ask_who_is_missing("init_timeout") : unknown_absentees;
        if (!missing) sleep_for(second);
        if (!can_ask_oshrun_) wait_for_turn_to_speak();
        if (missing) say("after SHMEM_TIMEOUT of %g s: in %s, waiting for %s", timeout_, call_, missing->c_str());
        tell_oshrun("explained");
        end_job(timeout_status);
    }
    if (!owes_report_ || waited < seconds_of_standstill * second) return;
    owes_report_ = false;
    std::optional<std::string> missing;
    if (rank_ == 0 || rank_ == size_ - 1) missing = unknown_absentees;
    if (can_ask_oshrun_) missing = ask_who_is_missing("init_standstill");
    if (missing)
        warn("standstill: %s has been waiting for %d s, for %s", call_, seconds_of_standstill, missing->c_str());
}

}  // namespace quietus::spml
