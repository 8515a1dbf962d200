#include "tools/oshrun/pmi_relay.h"

#include <utility>

#include "common/launch/pmi_line.h"

namespace quietus::oshrun {

PmiRelay::Actions PmiRelay::take(std::string_view bytes) {
    Actions actions;
    unfinished_ += bytes;
    for (size_t end = 0; !is_transparent_ && (end = unfinished_.find('\n')) != std::string::npos;) {
        take_line(unfinished_.substr(0, end), actions);
        unfinished_.erase(0, end + 1);
    }
    if (is_transparent_ || unfinished_.size() > pmi::max_line) actions.to_launcher += std::exchange(unfinished_, {});
    return actions;
}

// What cannot be parsed, such as a line of MPI_Comm_spawn's request, is the launcher's to judge.
void PmiRelay::take_line(std::string line, Actions& actions) {
    const std::optional<pmi::Line> request = pmi::Line::parse(line);
    const std::string_view command = request ? request->command() : "";
    const auto field = [&](std::string_view name) { return request ? request->field(name).value_or("") : ""; };
    if (command == "abort") {
        actions.abort = pmi::to_integer(field("exitcode")).value_or(1);
        return;
    }
    if (command == "finalize") {
        if (std::exchange(sessions_, 0) > 0) finished_programs_++;
        actions.to_pe += "cmd=finalize_ack\n";
        return;
    }
    if (command == "init" && field("pmi_version") != "1") {
        is_transparent_ = true;
    } else if (command == "init") {
        sessions_++;
        if (std::exchange(has_greeted_, true)) {
            actions.to_pe += "cmd=response_to_init pmi_version=1 pmi_subversion=1 rc=0\n";
            return;
        }
    } else if ((command == "put" || command == "get") && finished_programs_ > 0 && !field("key").starts_with("PMI_")) {
        constexpr std::string_view label = " key=";
        if (const size_t at = line.find(label); at != std::string::npos)
            line.insert(at + label.size(), std::to_string(finished_programs_) + '-');
    }
    actions.to_launcher += line + '\n';
}

}  // namespace quietus::oshrun
