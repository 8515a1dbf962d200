// The supervisor's side of each PE's two sockets: PMI-1, and the control channel.
//
// A control packet is one word, or a word, a space and text. A PE sends `started` when init begins, `finalized` when
// teardown is complete, `explained` when it has printed why it is about to fail, `global_exit` before it ends the job
// for shmem_global_exit, and in answer to oshrun's `where`, first `roughly TEXT` and then `at TEXT`, with source lines.
// PE 0 also sends `profiled` if it has a profile or a timeline to write. After a timeout, oshrun then sends `profile`
// to all, and waits for `written`. A PE that init keeps waiting sends `init_standstill` or `init_timeout`. The first to
// send either gets `missing TEXT`, which names the PEs that have not come, and the others get `told`.
// On SIGTERM oshrun sends `saving`. A PE then sends `saved` in place of a failing exit, and `finalizing` in teardown.
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include "common/launch/control_channel.h"
#include "tools/oshrun/job.h"
#include "tools/oshrun/pe_groups.h"

namespace quietus::oshrun {
namespace {

constexpr double answer_limit_seconds = 2;
constexpr double time_to_flush_after_abort = 0.5;
constexpr int send_flags = MSG_DONTWAIT | MSG_NOSIGNAL;

using Packet = std::array<char, 4096>;

// Empty when there is nothing to read. Closes the channel at its end.
std::string_view receive(Channel& channel, Packet& packet) {
    if (!channel.is_open()) return {};
    ssize_t count = recv(channel.fd(), packet.data(), packet.size(), MSG_DONTWAIT);
    // A PE that exits with a message unread resets the socket, which is reported ahead of its own last words.
    if (count < 0 && errno == ECONNRESET) count = recv(channel.fd(), packet.data(), packet.size(), MSG_DONTWAIT);
    if (count > 0) return {packet.data(), static_cast<size_t>(count)};
    if (count == 0 || (errno != EAGAIN && errno != EINTR)) channel.close();
    return {};
}

}  // namespace

Job::Pe::Pe(Job& job, int pe, Spawned& spawned)
    : number(pe),
      pid(spawned.pid),
      pmi(job.loop_, std::move(spawned.pmi),
          [&job, this] {
              job.read_pmi(*this);
              job.check_barrier();
          }),
      control(job.loop_, std::move(spawned.control), [&job, this] {
          job.read_control(*this);
          job.report_if_answered();
          job.end_if_all_have_saved();
      }) {}

bool Job::read_pmi(Pe& pe) {
    Packet packet;
    const std::string_view bytes = receive(pe.pmi, packet);
    server_.receive(pe.number, bytes);
    return !bytes.empty();
}

void Job::read_control(Pe& pe) {
    Packet packet;
    for (std::string_view text; !(text = receive(pe.control, packet)).empty();) {
        if (text == "started") {
            pe.progress = {pe.progress.starts + 1, true};
        } else if (text == "finalized") {
            pe.progress.in_library = false;
        } else if (text == "explained") {
            pe.progress.explained = true;
        } else if (text == "init_standstill" || text == "init_timeout") {
            name_missing(pe, text == "init_timeout" ? told_of_timeout_ : told_of_standstill_);
        } else if (text == "saved" || text == "finalizing") {
            (text == "saved" ? pe.progress.saved : pe.progress.finalizing) = true;
        } else if (text == "profiled") {
            is_profiled_ = true;
        } else if (text == "written") {
            if (timed_out_ && stage_ == Stage::lingering) enter(Stage::lingering, 0);
        } else if (text == "global_exit") {
            pe.progress.global_exit = true;
        } else if (text.starts_with("roughly ") || text.starts_with("at ")) {
            pe.answer_is_final = text.starts_with("at ");
            text.remove_prefix(text.find(' ') + 1);
            pe.answer = text.substr(0, text.find('\n'));
        }
    }
}

void Job::name_missing(Pe& asker, bool& has_told) {
    std::set<int> missing;
    for (const Pe& pe : pes_) {
        if (!server_.in_barrier(pe.number)) missing.insert(pe.number);
    }
    if (missing.contains(asker.number)) return send_to_library(asker, "told");  // they have just come
    send_to_library(asker, std::exchange(has_told, true) ? "told" : "missing " + name_pes(missing));
}

// A program that has used the PE's sockets and not exited yet keeps them: the caller is then its child.
bool Job::reconnect(int number, Descriptor pmi, Descriptor control) {
    if (number < 0 || number >= plan_.pes || pe_at(number).exited) return false;
    Pe& pe = pe_at(number);
    while (read_pmi(pe)) continue;
    read_control(pe);
    if (pe.progress.in_library || server_.open_sessions(number) > 0) return false;
    pe.pmi.replace(std::move(pmi));
    pe.control.replace(std::move(control));
    return true;
}

bool Job::reply(int pe, std::string_view line) {
    const ssize_t sent = send(pe_at(pe).pmi.fd(), line.data(), line.size(), send_flags);
    // A PE that has hung up is judged when it exits.
    return sent < 0 ? errno != EAGAIN : static_cast<size_t>(sent) == line.size();
}

void Job::aborted(int pe, int status) {
    if (may_save_ && stage_ <= Stage::saving) {
        end_saving();
        stage_timer_.start(time_to_flush_after_abort);
    }
    if (stage_ != Stage::running) return;
    Pe& sender = pe_at(pe);
    read_control(sender);
    if (sender.progress.explained) {
        for (const Pe& other : pes_) {
            if (!other.exited && other.number != pe && is_exiting(other.pid)) suspects_.insert(other.number);
        }
    }
    apply(judge_abort(pe, sender.progress, status));
}

void Job::broke_protocol(int pe, const std::string& how) {
    apply({1, "PE " + std::to_string(pe) + ' ' + how + " on its PMI-1 socket (PMI_FD)", 0.0});
}

void Job::send_to_library(const Pe& pe, std::string_view request) {
    if (pe.progress.in_library) send(pe.control.fd(), request.data(), request.size(), send_flags);
}

void Job::ask_where() {
    if (stage_ != Stage::running || answer_timer_.started()) return;
    for (Pe& pe : pes_) {
        read_control(pe);
        pe.answer.reset();
        pe.answer_is_final = false;
        send_to_library(pe, "where");
    }
    answer_timer_.start(answer_limit_seconds);
    report_if_answered();
}

void Job::report_if_answered() {
    const auto owes_answer = [](const Pe& pe) { return pe.progress.in_library && !pe.exited && !pe.answer_is_final; };
    if (answer_timer_.started() && std::none_of(pes_.begin(), pes_.end(), owes_answer)) report_where();
}

void Job::report_where() {
    answer_timer_.cancel();
    std::vector<std::string> places;
    for (const Pe& pe : pes_) {
        if (pe.exited) {
            places.emplace_back("exited");
        } else if (!pe.progress.in_library) {
            places.emplace_back(pe.progress.starts == 0 ? "before shmem_init" : "after shmem_finalize");
        } else {
            places.push_back(pe.answer.value_or(server_.in_barrier(pe.number)
                                                    ? "waiting for the other PEs in shmem_init or shmem_finalize"
                                                    : "no answer (stopped, or in a debugger?)"));
        }
    }
    std::array<char, 32> limit{};
    snprintf(limit.data(), limit.size(), "%.9g", plan_.timeout.value_or(0));
    say(timed_out_ ? std::string("timeout after ") + limit.data() + " s; this is where the PEs were:"
                   : "this is where the PEs are:");
    for (const std::string& line : group_alike(places)) say("  " + line);
    if (timed_out_) end_on_timeout();
}

void Job::end_on_timeout() {
    status_ = status_timeout;
    const bool can_write = is_profiled_ && pes_.front().answer.has_value();
    if (can_write) {
        for (const Pe& pe : pes_) send_to_library(pe, "profile");
    }
    enter(Stage::lingering, can_write ? seconds_to_write_profile : 0);
}

}  // namespace quietus::oshrun
