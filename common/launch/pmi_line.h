// The PMI-1 wire format, for both ends: lines of space-separated key=value fields.
#pragma once

#include <charconv>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace quietus::pmi {

// The limits that oshrun advertises. As in the protocol, they count a terminating NUL.
constexpr size_t max_name = 256;
constexpr size_t max_key = 64;
constexpr size_t max_value = 1024;
// The longest line accepted, without its newline: a put with every part at its limit fits.
constexpr size_t max_line = 2048;

class Line {
public:
    // Takes a line without its newline. Refuses one that is too long, holds a control character, does not begin
    // with `cmd=`, repeats a field or has a word that belongs to no field.
    static std::optional<Line> parse(std::string_view text);

    std::string_view command() const { return fields_.front().second; }
    std::optional<std::string_view> field(std::string_view name) const;
    bool succeeded() const { return field("rc").value_or("0") == "0"; }

private:
    Line() = default;

    std::vector<std::pair<std::string, std::string>> fields_;
};

// Cuts a stream into lines. Drained after each `feed`, it holds at most one unfinished line.
class LineReader {
public:
    void feed(std::string_view bytes);
    // Nothing when more bytes are needed, and for good once a line was refused.
    std::optional<Line> next();
    bool refused() const { return refused_; }

private:
    std::string pending_;
    bool refused_ = false;
};

std::string to_hex(std::string_view bytes);
std::optional<std::string> from_hex(std::string_view hex);

// The whole of `text` as a decimal number.
template <typename Integer = int>
std::optional<Integer> to_integer(std::string_view text) {
    Integer value{};
    const char* end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data(), end, value);
    if (error != std::errc() || stop != end) return std::nullopt;
    return value;
}

}  // namespace quietus::pmi
