#include "spml/bootstrap/init_watch.h"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <bit>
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
constexpr int status_of_timeout = 124;
constexpr int answer_limit_ms = 2000;
constexpr uint64_t pause_per_turn = 40 * millisecond;
constexpr const char* unknown_absentees = "PEs that have not called it, or are slow to start";

// Nothing if another PE has asked the same already, and so speaks for all.
std::optional<std::string> ask_who_is_missing(std::string_view question) {
    constexpr std::string_view label = "missing ";
    pollfd channel{control_channel(), POLLIN, 0};
    tell_oshrun(question);
    std::array<char, 512> packet{};
    while (poll(&channel, 1, answer_limit_ms) > 0) {
        const ssize_t length = recv(channel.fd, packet.data(), packet.size(), MSG_DONTWAIT);
        if (length <= 0) break;
        const std::string_view answer(packet.data(), length);
        if (answer == "told") return std::nullopt;
        if (answer.starts_with(label)) return std::string(answer.substr(label.size()));
    }
    return unknown_absentees;
}

}  // namespace

InitWatch::InitWatch(const Settings& settings, int rank, int size)
    : start_(now()), timeout_(settings.timeout), owes_report_(settings.deadlock), rank_(rank), size_(size) {}

// Only oshrun knows who is missing. Under other launchers the PEs cannot even agree who speaks.
void InitWatch::check() {
    const uint64_t waited = now() - start_;
    if (timeout_ > 0 && waited > from_seconds(timeout_)) {
        flush_all_output();
        const bool has_oshrun = control_channel() >= 0;
        const auto missing = has_oshrun ? ask_who_is_missing("init_timeout") : unknown_absentees;
        if (!missing) sleep_for(second);
        if (!has_oshrun) sleep_for(pause_per_turn * std::bit_width(static_cast<unsigned>(rank_)));
        if (missing) say("after SHMEM_TIMEOUT of %g s: in shmem_init, waiting for %s", timeout_, missing->c_str());
        tell_oshrun("explained");
        end_job(status_of_timeout);
    }
    if (!owes_report_ || waited < seconds_of_standstill * second) return;
    owes_report_ = false;
    std::optional<std::string> missing;
    if (rank_ == 0 || rank_ == size_ - 1) missing = unknown_absentees;
    if (control_channel() >= 0) missing = ask_who_is_missing("init_standstill");
    if (missing)
        warn("standstill: shmem_init has been waiting for %d s, for %s", seconds_of_standstill, missing->c_str());
}

}  // namespace quietus::spml
