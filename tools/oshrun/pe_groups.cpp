#include "tools/oshrun/pe_groups.h"

namespace quietus::oshrun {

std::string name_numbers(const std::string& noun, const std::set<int>& numbers) {
    std::string ranges;
    for (auto next = numbers.begin(); next != numbers.end();) {
        const int first = *next;
        int last = first;
        while (++next != numbers.end() && *next == last + 1) last++;
        ranges += (ranges.empty() ? "" : ", ") + std::to_string(first);
        if (last > first) ranges += '-' + std::to_string(last);
    }
    return noun + (numbers.size() == 1 ? " " : "s ") + ranges;
}

std::vector<std::string> group_alike(const std::vector<std::string>& text_by_pe) {
    std::map<std::string_view, std::set<int>> groups;
    for (size_t pe = 0; pe < text_by_pe.size(); pe++) groups[text_by_pe[pe]].insert(static_cast<int>(pe));
    std::vector<std::string> lines;
    for (const std::string& text : text_by_pe) {
        if (const auto group = groups.extract(text)) lines.push_back(name_pes(group.mapped()) + ": " + text);
    }
    return lines;
}

// The library writes each message in one piece, so one that arrives in parts is simply let through.
std::string RepeatFilter::filter(int pe, std::string_view bytes) {
    std::string kept;
    while (!bytes.empty()) {
        const size_t end = bytes.find('\n');
        const bool ends_line = end != std::string_view::npos;
        const bool starts_line = in_mid_line_.erase(pe) == 0;
        const std::string_view piece = ends_line ? bytes.substr(0, end + 1) : bytes;
        if (!ends_line) in_mid_line_.insert(pe);
        if (!starts_line || !ends_line || !is_repeat(pe, bytes.substr(0, end))) kept += piece;
        bytes.remove_prefix(piece.size());
    }
    return kept;
}

bool RepeatFilter::is_repeat(int pe, std::string_view line) {
    constexpr size_t most_messages = 1000;
    constexpr size_t longest_message = 4096;
    constexpr std::string_view library = "quietus: ";
    if (!line.starts_with(library) || line.size() > longest_message) return false;
    line.remove_prefix(library.size());
    if (line.starts_with("  ")) return false;  // it goes on from the line before
    if (const std::string speaker = "PE " + std::to_string(pe) + ": "; line.starts_with(speaker)) {
        line.remove_prefix(speaker.size());
    }

    auto message = messages_.find(line);
    if (message == messages_.end()) {
        if (messages_.size() == most_messages) return false;
        message = messages_.emplace(line, Speakers{pe, {}}).first;
    }
    Speakers& speakers = message->second;
    if (speakers.shown == pe) return false;
    speakers.hidden.insert(pe);
    return true;
}

std::vector<std::string> RepeatFilter::summary() const {
    std::vector<std::string> lines;
    for (const auto& [text, speakers] : messages_) {
        if (!speakers.hidden.empty()) lines.push_back(name_pes(speakers.hidden) + " also said: " + text);
    }
    return lines;
}

}  // namespace quietus::oshrun
