#include "races/report/report.h"

#include <algorithm>
#include <cerrno>

#include "common/output/message.h"
#include "races/report/explanation.h"
#include "races/thread.h"

namespace quietus::races {
namespace {

// True for only one caller in the job. A table that is full of races has said enough.
bool is_first(Board& board, uint64_t one, uint64_t other) {
    const uint64_t pair = mix(std::min(one, other), std::max(one, other)) | 1;
    for (size_t probe = 0; probe < 64; probe++) {
        std::atomic<uint64_t>& entry = board.reported[(pair / 2 + probe) % board.reported.size()];
        uint64_t found = entry.load(std::memory_order_relaxed);
        if (found == 0 && entry.compare_exchange_strong(found, pair)) return true;
        if (found == pair) return false;
    }
    return false;
}

// Where order may pass unseen, all that anyone knows may be known here.
bool may_be_ordered(Board& board, const Race& race, const Viewpoint& viewpoint) {
    if (!board.has_unseen_order) return false;
    if (!race.earlier.outlasts_call()) return true;
    Clock known_to_any;
    board.known_to_any.teach(board.pool, known_to_any);
    return Viewpoint{viewpoint.thread, known_to_any, viewpoint.fenced_context}.follows(race.earlier);
}

// A routine's type says more about the elements than an instruction's width, which the compiler chose.
size_t element_size_of(const Race& race) {
    for (const Access& access : {race.earlier, race.later}) {
        if (!access.has(Access::direct) && access.element_size > 1) return access.element_size;
    }
    return std::max(race.earlier.element_size, race.later.element_size);
}

std::string global_name(const char* pointer, size_t element) {
    const std::string symbol = quietus_checker_services.variable_name(pointer);
    if (symbol.starts_with("at ")) return "the variable " + symbol;
    const size_t plus = symbol.rfind('+');
    std::string name = symbol.substr(0, plus);
    const size_t offset = plus == std::string::npos ? 0 : strtoull(&symbol[plus + 1], nullptr, 10);
    if (offset < element &&
        !quietus_checker_services.variable_name(pointer - offset + element).starts_with(name + "+")) {
        return name;
    }
    return element == 1 ? formatted("byte %zu of %s", offset, name.c_str())
                        : formatted("%s[%zu]", name.c_str(), offset / element);
}

std::string memory_name(Checker& checker, const Race& race) {
    if (race.is_private) return "a private buffer";
    const size_t element = element_size_of(race);
    const std::string owner = race.pe == checker.pe ? "" : formatted(" on PE %d", race.pe);
    const std::optional<Layout::Block> block = checker.layout->block_at(race.offset);
    if (!block) return global_name(checker.layout->pointer_to(race.offset), element) + owner;
    return formatted("%s %zu of the block from %s", element == 1 ? "byte" : "element",
                     (race.offset - block->offset) / element, checker.board().sites.call(block->site).c_str()) +
           owner;
}

std::string owner_of(const Access& access, Key reader) {
    if (access.origin.pe() != reader.pe()) return formatted("PE %u's ", access.origin.pe());
    return access.origin.thread() == reader ? "the " : "another thread's ";
}

std::string callers_line(const std::string& access, const std::vector<std::string>& lines) {
    if (lines.size() < 2) return {};
    std::string text = "quietus:   " + access + " is reached";
    for (size_t index = 1; index < lines.size(); index++) text += (index == 1 ? " from " : ", from ") + lines[index];
    return text + "\n";
}

void report(Checker& checker, const Race& race, const Viewpoint& viewpoint) {
    Board& board = checker.board();
    const SiteTable& sites = board.sites;
    const std::vector<std::string> earlier_lines = sites.source_lines(race.earlier.site);
    const std::vector<std::string> later_lines = sites.source_lines(race.later.site);
    const std::hash<std::string> hash;
    if (checker.suppressions.covers(earlier_lines, later_lines)) return;
    if (!is_first(board, hash(earlier_lines[0]), hash(later_lines[0]))) return;
    checker.has_reported = true;
    if (board.races++ != 0 && checker.stops_at_first) return;
    const std::string earlier = owner_of(race.earlier, viewpoint.thread);
    const std::string later = owner_of(race.later, viewpoint.thread);
    write_to_stderr(formatted("quietus: PE %d: race on ", checker.pe) + memory_name(checker, race) + ": " + later +
                    sites.call(race.later.site) + " is not ordered after " + earlier + sites.call(race.earlier.site) +
                    "\nquietus:   " + explanation(sites, race, viewpoint) + "\n" +
                    callers_line(later + sites.what(race.later.site), later_lines) +
                    callers_line(earlier + sites.what(race.earlier.site), earlier_lines));
    if (checker.stops_at_first) quietus_checker_services.end_job(race_status);
}

}  // namespace

void note_for_report(Checker& checker, const Race& race, const Viewpoint& viewpoint) {
    Board& board = checker.board();
    if (checker.is_silent || may_be_ordered(board, race, viewpoint)) return;
    if (!is_first(board, race.earlier.site, race.later.site)) return;
    const std::lock_guard guard(checker.noted_lock);
    checker.noted.push_back({race, viewpoint.thread, viewpoint.clock, viewpoint.fenced_context});
    checker.has_noted = true;
}

void report_noted(Checker& checker) {
    if (!checker.has_noted.load(std::memory_order_relaxed)) return;
    std::unique_lock guard(checker.noted_lock);
    const Vector<NotedRace> races = std::exchange(checker.noted, {});
    checker.has_noted = false;
    guard.unlock();
    const int programs_errno = errno;
    for (const NotedRace& noted : races) report(checker, noted.race, {noted.thread, noted.clock, noted.fenced_context});
    errno = programs_errno;
}

void report_last_races() { const Entry reports(Entry::routine); }

}  // namespace quietus::races
