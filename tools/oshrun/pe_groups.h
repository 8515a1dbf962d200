// Saying a thing once for all the PEs that it is true of.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace quietus::oshrun {

// "core 3", or "cores 0-2, 5".
std::string name_numbers(const std::string& noun, const std::set<int>& numbers);
inline std::string name_pes(const std::set<int>& pes) { return name_numbers("PE", pes); }

// A line "PEs 0-2: TEXT" for each different text, in the order of the first PE that has it.
std::vector<std::string> group_alike(const std::vector<std::string>& text_by_pe);

// Holds back a message of the library once another PE has printed the same.
class RepeatFilter {
public:
    // What to print of `bytes`, which come from the standard error of `pe`.
    std::string filter(int pe, std::string_view bytes);
    // A line for each message that was held back, naming the PEs.
    std::vector<std::string> summary() const;

private:
    struct Speakers {
        int shown;
        std::set<int> hidden;
    };

    bool is_repeat(int pe, std::string_view line);

    std::map<std::string, Speakers, std::less<>> messages_;
    std::set<int> in_mid_line_;
};

}  // namespace quietus::oshrun
