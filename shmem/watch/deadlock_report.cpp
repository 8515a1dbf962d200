#include "shmem/watch/deadlock_report.h"

#include <algorithm>
#include <cstring>
#include <map>

#include "common/output/message.h"

namespace quietus {
namespace {

using Subject = WaitSubject::Kind;

constexpr size_t most_lines = 24;

template <size_t size>
std::string text_of(const std::array<char, size>& text) {
    return {text.data(), strnlen(text.data(), size)};
}

std::string holder_of(const std::vector<Whereabouts>& all, uint64_t lock) {
    for (const Whereabouts& pe : all) {
        const auto* end = pe.held_locks.begin() + std::min<size_t>(pe.held_count, pe.held_locks.size());
        if (std::find(pe.held_locks.begin(), end, lock) != end) return formatted(", which PE %d holds", pe.pe);
    }
    return ", which no PE is known to hold; a lock must start as zero on every PE";
}

std::string missing_from(const std::vector<Whereabouts>& all, const Whereabouts& waiter) {
    std::vector<int> missing;
    for (int rank = 0; rank < waiter.subject.members.size; rank++) {
        const size_t pe = waiter.subject.members.start + rank * waiter.subject.members.stride;
        if (pe >= all.size()) break;
        if (all[pe].subject.kind != Subject::meeting || all[pe].subject.id != waiter.subject.id)
            missing.push_back(all[pe].pe);
    }
    std::sort(missing.begin(), missing.end());
    return missing.empty() ? text_of(waiter.what) : "for " + readable_pes(missing);
}

std::string list_waits(const std::vector<Whereabouts>& all) {
    std::map<std::pair<Subject, uint64_t>, std::string> subjects;
    const auto describe = [&](const Whereabouts& pe) {
        if (pe.departed) return std::string("finalized, and waiting for the others to do so");
        std::string what = text_of(pe.what);
        if (pe.subject.kind != Subject::none) {
            std::string& known = subjects[{pe.subject.kind, pe.subject.id}];
            if (known.empty())
                known = pe.subject.kind == Subject::lock ? what + holder_of(all, pe.subject.id) : missing_from(all, pe);
            what = known;
        }
        return "in " + text_of(pe.call) + ", waiting " + what +
               (pe.place[0] != 0 ? " (at " + text_of(pe.place) + ")" : "");
    };
    std::map<std::string, std::vector<int>> alike;
    for (const Whereabouts& pe : all) alike[describe(pe)].push_back(pe.pe);
    std::map<int, std::string> lines;
    for (const auto& [text, pes] : alike) lines[pes[0]] = "quietus:   " + readable_pes(pes) + ": " + text + "\n";

    std::string report;
    size_t shown = 0;
    for (const auto& [pe, line] : lines) {
        if (shown++ < most_lines) report += line;
    }
    if (shown > most_lines) report += formatted("quietus:   and %zu more such lines\n", shown - most_lines);
    return report;
}

}  // namespace

std::string describe_deadlock(const std::vector<Whereabouts>& all) {
    const auto blocked = std::find_if(all.begin(), all.end(), [](const Whereabouts& pe) { return !pe.departed; });
    const Whereabouts& first = blocked != all.end() ? *blocked : all[0];
    return formatted(
               "quietus: PE %d: %s: deadlock: every PE is blocked and nothing is in flight; "
               "look for the call that should end one of these waits\n",
               first.pe, text_of(first.call).c_str()) +
           list_waits(all);
}

std::string describe_standstill(const std::vector<Whereabouts>& all) {
    const Whereabouts& hope = *std::max_element(
        all.begin(), all.end(), [](const Whereabouts& a, const Whereabouts& b) { return a.waker < b.waker; });
    const std::string reason = hope.waker != Waker::none ? formatted(", since PE %d %s, which may yet end a wait",
                                                                     hope.pe, describe(hope.waker))
                                                         : "";
    return "quietus: PE 0: warning: standstill: every PE has been waiting for 10 s or more; the job goes on" + reason +
           "\n" + list_waits(all);
}

}  // namespace quietus
