// The user's file of races that are meant.
#pragma once

#include <string>
#include <vector>

namespace quietus::races {

class Suppressions {
public:
    Suppressions() = default;
    // Ends the job if the file cannot be read or understood. An empty path gives none.
    explicit Suppressions(const std::string& path);
    // Each is a source line, such as "heat.c:41", and then those of its callers.
    bool covers(const std::vector<std::string>& one, const std::vector<std::string>& other) const;

private:
    struct Rule {
        std::string one;
        std::string other;
    };
    std::vector<Rule> rules_;
};

}  // namespace quietus::races
