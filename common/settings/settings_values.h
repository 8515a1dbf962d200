// The forms that a setting's value can take. Nothing here depends on the locale.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace quietus {

// Without the blanks, carriage return and pair of quotes that a file of settings can leave around a value.
std::string_view unquoted(std::string_view text);

std::string upper_case(std::string_view text);

// Ignores the case of letters and the blanks around `text`, as all of these do.
bool is_word(std::string_view text, std::string_view lower_case_word);

// on/off, yes/no, true/false or 1/0.
std::optional<bool> parse_switch(std::string_view text);

// A size as OpenSHMEM defines it for SHMEM_SYMMETRIC_SIZE, rounded up exactly. Refuses 8 EiB and more.
std::optional<size_t> parse_size(std::string_view text);

// A time such as 90, 2.5s, 500ms, 2m, 1h or 1d. From 0 to a billion seconds, so that the result fits 64 bits as
// nanoseconds.
std::optional<double> parse_seconds(std::string_view text);

std::optional<int> parse_integer(std::string_view text, int lowest, int highest);

// The shortest text that the parser reads back as the same value.
std::string format_size(size_t bytes);
std::string format_seconds(double seconds);

// `text` made fit for a one-line message: control characters are escaped, and a long tail is cut.
std::string printable(std::string_view text);

}  // namespace quietus
