// The supervisor's side of each PE's control channel.
//
// A control packet is one word, or a word, a space and text. A PE sends `started` when init begins, `finalized` when
// teardown is complete, `explained` when it has printed why it is about to fail, `global_exit` before it ends the job
// for shmem_global_exit, and in answer to oshrun's `where`, first `roughly TEXT` and then `at TEXT`, with source lines.
// A member of a group sends `joined` in place of `started`. It is asked and told the same, but its group judges its
// end. PE 0 also sends `profiled` if it has a profile or a timeline to write. After a timeout, oshrun then sends
// `profile` to all, and waits for `written`. A PE that init keeps waiting sends `init_standstill` or `init_timeout`.
// The first to send either gets `missing TEXT`, which names the PEs that have not come, and the others get `told`. On
// SIGTERM oshrun sends `saving`. A PE then sends `saved` in place of a failing exit, and `finalizing` in teardown.
// Across hosts, oshrun sends `ending` before a signal that the PEs are not meant to survive.
// `abort STATUS` stands for PMI-1's request of that name, and a PE sends it itself under PMIx. oshrun's own parts add
// `broke_pmi HOW` and `cannot_run TEXT`.
#include <algorithm>
#include <array>
#include <cstdio>

#include "common/ending/failure.h"
#include "common/launch/control_channel.h"
#include "common/launch/pmi_line.h"
#include "tools/oshrun/job.h"
#include "tools/oshrun/pe_groups.h"

namespace quietus::oshrun {
namespace {

constexpr double answer_limit_seconds = 2;
constexpr double time_to_flush_after_abort = 0.5;

}  // namespace

void Job::heard(int number, std::string_view packet) {
    Pe& pe = pe_at(number);
    const std::string_view word = take_word(packet);
    if (word == "started") {
        note_start(pe);
    } else if (word == "joined") {
        pe.progress = {.starts = pe.progress.starts, .in_group = true};
    } else if (word == "finalized") {
        pe.progress.in_library = pe.progress.in_group = false;
    } else if (word == "explained") {
        pe.progress.explained = true;
    } else if (word == "init_standstill" || word == "init_timeout") {
        name_missing(pe, word == "init_timeout" ? told_of_timeout_ : told_of_standstill_);
    } else if (word == "saved" || word == "finalizing") {
        (word == "saved" ? pe.progress.saved : pe.progress.finalizing) = true;
    } else if (word == "profiled") {
        is_profiled_ = true;
    } else if (word == "written") {
        if (timed_out_ && stage_ == Stage::lingering) enter(Stage::lingering, 0);
    } else if (word == "global_exit") {
        pe.progress.global_exit = true;
    } else if (word == "roughly" || word == "at") {
        pe.answer_is_final = word == "at";
        pe.answer = packet;
    } else if (word == "abort") {
        aborted(pe, pmi::to_integer(packet).value_or(1));
    } else if (word == "broke_pmi") {
        apply({1, name_pes({number}) + ' ' + std::string(packet) + " on its PMI-1 socket (PMI_FD)", 0.0});
    } else if (word == "cannot_run") {
        pe.cannot_run = packet;
    }
}

void Job::changed(int pe) {
    check_barrier(pe_at(pe));
    report_if_answered();
    end_if_all_have_saved();
}

void Job::note_start(Pe& pe) {
    pe.progress = {pe.progress.starts + 1, true};
    if (pe.progress.starts > latest_init_) {
        latest_init_ = pe.progress.starts;
        pes_in_latest_init_ = 0;
    }
    if (pe.progress.starts == latest_init_) pes_in_latest_init_++;
}

// Another launcher's barriers cannot be seen, but a PE is in one if it has begun an init that others have not.
bool Job::in_barrier(const Pe& pe) const {
    const bool is_ahead = pe.progress.starts == latest_init_ && pes_in_latest_init_ < pes_.size();
    return processes_->in_barrier(pe.number).value_or(pe.progress.in_library && is_ahead);
}

void Job::name_missing(const Pe& asker, bool& has_told) {
    if (std::exchange(has_told, true)) return send_to_library(asker, "told");
    std::set<int> missing;
    for (const Pe& pe : pes_) {
        if (!in_barrier(pe)) missing.insert(pe.number);
    }
    const bool all_have_come = missing.contains(asker.number);
    send_to_library(asker, "missing " + (all_have_come ? "PEs that are slow to start" : name_pes(missing)));
}

void Job::aborted(Pe& sender, int status) {
    if (may_save_ && stage_ <= Stage::saving) {
        end_saving();
        stage_timer_.start(time_to_flush_after_abort);
    }
    if (stage_ != Stage::running) return;
    if (sender.progress.explained) {
        for (const Pe& other : pes_) {
            if (&other != &sender && processes_->may_be_dying(other.number)) suspects_.insert(other.number);
        }
    }
    apply(judge_abort(sender.number, sender.progress, status));
}

void Job::send_to_library(const Pe& pe, std::string_view request) {
    if (pe.progress.reads_requests()) processes_->send(pe.number, request);
}

void Job::ask_where() {
    processes_->catch_up();
    if (stage_ != Stage::running || answer_timer_.started()) return;
    for (Pe& pe : pes_) {
        pe.answer.reset();
        pe.answer_is_final = false;
        send_to_library(pe, "where");
    }
    answer_timer_.start(answer_limit_seconds);
    report_if_answered();
}

void Job::report_if_answered() {
    const auto owes_answer = [](const Pe& pe) {
        return pe.progress.reads_requests() && !pe.exited && !pe.answer_is_final;
    };
    if (answer_timer_.started() && std::none_of(pes_.begin(), pes_.end(), owes_answer)) report_where();
}

void Job::report_where() {
    answer_timer_.cancel();
    std::vector<std::string> places;
    for (const Pe& pe : pes_) {
        if (pe.exited) {
            places.emplace_back("exited");
        } else if (!pe.progress.reads_requests()) {
            places.emplace_back(pe.progress.starts == 0 ? "before shmem_init" : "after shmem_finalize");
        } else {
            places.push_back(pe.answer.value_or(in_barrier(pe)
                                                    ? "waiting for the other PEs in shmem_init or shmem_finalize"
                                                    : "no answer (stopped, or in a debugger?)"));
        }
    }
    std::array<char, 32> limit{};
    snprintf(limit.data(), limit.size(), "%.9g", options_.timeout.value_or(0));
    say(timed_out_ ? std::string("timeout after ") + limit.data() + " s; this is where the PEs were:"
                   : "this is where the PEs are:");
    for (const std::string& line : group_alike(places)) say("  " + line);
    if (timed_out_) end_on_timeout();
}

void Job::end_on_timeout() {
    status_ = timeout_status;
    launcher_has_last_word_ = false;
    const bool can_write = is_profiled_ && pes_.front().answer.has_value();
    if (can_write) {
        for (const Pe& pe : pes_) send_to_library(pe, "profile");
    }
    enter(Stage::lingering, can_write ? seconds_to_write_profile : 0);
}

}  // namespace quietus::oshrun
