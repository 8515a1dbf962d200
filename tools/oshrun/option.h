// One option on oshrun's command line.
#pragma once

#include <algorithm>
#include <cctype>

#include "tools/oshrun/options.h"
#include "tools/oshrun/system.h"

namespace quietus::oshrun {

[[noreturn]] inline void refuse(const std::string& sentence) { throw Error(sentence, status_usage); }

// A long name takes one dash or two, and its value follows after = or a space.
class Option {
public:
    Option(const std::vector<std::string>& arguments, size_t& next) : arguments_(arguments), next_(next) {
        const std::string& word = arguments[next++];
        const bool attached =
            word.size() > 2 && (word[1] == 'n' || word[1] == 'c') && isdigit(static_cast<unsigned char>(word[2])) != 0;
        const size_t end = attached ? 2 : word.find('=');
        written_ = word.substr(0, end);
        if (end != std::string::npos) value_ = word.substr(attached ? end : end + 1);
    }

    const std::string& name() const { return written_; }
    bool is(std::initializer_list<std::string_view> names) const {
        const auto name = std::string_view(written_).substr(written_.starts_with("--") ? 2 : 1);
        return std::find(names.begin(), names.end(), name) != names.end();
    }
    bool is_flag(std::initializer_list<std::string_view> names) const {
        if (is(names) && value_) refuse(written_ + " takes no value");
        return is(names);
    }
    const std::string& value() {
        if (!value_ && next_ < arguments_.size()) value_ = arguments_[next_++];
        if (!value_ || value_->empty()) refuse(written_ + " needs a value");
        return *value_;
    }
    const std::string& second_value() {
        if (next_ == arguments_.size()) refuse(written_ + " needs a name and a value");
        return arguments_[next_++];
    }
    // `noun` says what is counted.
    int count(const char* noun);
    [[noreturn]] void expected(const std::string& what) {
        refuse(written_ + " takes " + what + ", not " + in_quotes(value()));
    }
    [[noreturn]] void unknown() const { refuse("unknown option " + in_quotes(written_) + "; see oshrun --help"); }

private:
    const std::vector<std::string>& arguments_;
    size_t& next_;
    std::string written_;
    std::optional<std::string> value_;
};

// False if the option is not about placement.
bool apply_to_placement(Option& option, Placement& placement);

}  // namespace quietus::oshrun
