#include "races/report/suppressions.h"

#include <fnmatch.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <sstream>

#include "common/base/bits.h"
#include "common/checker/checker_services.h"
#include "common/output/message.h"
#include "common/settings/settings_values.h"

namespace quietus::races {
namespace {

constexpr size_t largest_file = mebibyte;

void refuse(const std::string& path, const std::string& cause) {
    quietus_checker_services.fail(("SHMEM_RACE_SUPPRESSIONS: " + printable(path) + ": " + cause).c_str());
}

std::string read_text(const std::string& path) {
    std::string text(largest_file + 1, '\0');
    FILE* file = fopen(path.c_str(), "re");
    if (file != nullptr) text.resize(fread(text.data(), 1, text.size(), file));
    if (file == nullptr || ferror(file) != 0) return refuse(path, strerror(errno)), "";
    fclose(file);
    if (text.size() > largest_file) refuse(path, "the file is larger than 1 MiB");
    if (text.find('\0') != std::string::npos) refuse(path, "the file is not plain text; save it as UTF-8");
    if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
    for (size_t at = 0; (at = text.find("\xc2\xa0", at)) != std::string::npos;) text.replace(at, 2, " ");
    for (size_t at = 0; (at = text.find("\r\n", at)) != std::string::npos;) text[at] = ' ';
    std::replace(text.begin(), text.end(), '\r', '\n');
    return text;
}

// Reports name files without their directories. Empty if the word is no place.
std::string pattern_of(std::string_view word) {
    word = unquoted(word);
    word.remove_prefix(word.rfind('/') + 1);
    const size_t colon = word.rfind(':');
    if (colon == std::string_view::npos) {
        if (word.find("+0x") != std::string_view::npos) return std::string(word);
        return word.find_first_of(".*") == std::string_view::npos ? "" : std::string(word) + ":*";
    }
    const bool has_line =
        colon + 1 < word.size() && word.find_first_not_of("0123456789*?", colon + 1) == std::string_view::npos;
    return colon != 0 && has_line ? std::string(word) : "";
}

// A caller counts only where its line is given: every access has one in the file that holds main.
bool matches(const std::string& pattern, const std::vector<std::string>& lines) {
    return std::any_of(
        lines.begin(), pattern.ends_with(":*") ? lines.begin() + 1 : lines.end(),
        [&](const std::string& line) { return fnmatch(pattern.c_str(), line.c_str(), FNM_CASEFOLD) == 0; });
}

}  // namespace

Suppressions::Suppressions(const std::string& path) {
    if (path.empty()) return;
    std::istringstream lines(read_text(path));
    int number = 0;
    for (std::string line; getline(lines, line);) {
        number++;
        std::istringstream words(line.substr(0, line.find('#')));
        std::vector<std::string> patterns;
        for (std::string word; words >> word;) patterns.push_back(pattern_of(word));
        if (patterns.size() > 2 || std::count(patterns.begin(), patterns.end(), "") != 0) {
            refuse(path, formatted("line %d is \"%s\"; write one or two places, such as heat.c:41 or heat.c", number,
                                   printable(unquoted(line)).c_str()));
        }
        if (!patterns.empty()) rules_.push_back({patterns[0], patterns.size() == 2 ? patterns[1] : "*"});
    }
}

bool Suppressions::covers(const std::vector<std::string>& one, const std::vector<std::string>& other) const {
    return std::any_of(rules_.begin(), rules_.end(), [&](const Rule& rule) {
        return (matches(rule.one, one) && matches(rule.other, other)) ||
               (matches(rule.one, other) && matches(rule.other, one));
    });
}

}  // namespace quietus::races
