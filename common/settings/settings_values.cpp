#include "common/settings/settings_values.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>

namespace quietus {
namespace {

constexpr std::string_view size_suffixes = "kmgt";
constexpr size_t largest_size = PTRDIFF_MAX;

char lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

std::string_view trim(std::string_view text) {
    constexpr std::string_view blanks = " \t\r\n";
    const size_t first = text.find_first_not_of(blanks);
    if (first == std::string_view::npos) return {};
    return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

bool take(std::string_view& text, char wanted) {
    if (text.empty() || lower(text.front()) != wanted) return false;
    text.remove_prefix(1);
    return true;
}

std::string_view take_digits(std::string_view& text) {
    const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
    text.remove_prefix(digits.size());
    return digits;
}

// digits * 10^exponent. A double would round, and could leave the heap a byte short.
struct Decimal {
    std::string digits;
    int64_t exponent = 0;
};

std::optional<int64_t> take_exponent(std::string_view& text) {
    if (!take(text, 'e')) return 0;
    const bool negative = take(text, '-');
    if (!negative) take(text, '+');
    const std::string_view digits = take_digits(text);
    if (digits.empty()) return std::nullopt;
    int64_t exponent = 0;
    for (const char digit : digits) exponent = std::min<int64_t>(exponent * 10 + (digit - '0'), INT32_MAX);
    return negative ? -exponent : exponent;
}

std::optional<Decimal> take_decimal(std::string_view& text) {
    take(text, '+');
    Decimal number{std::string(take_digits(text))};
    const std::string_view fraction = take(text, '.') ? take_digits(text) : std::string_view();
    number.digits += fraction;
    const std::optional<int64_t> exponent = take_exponent(text);
    if (number.digits.empty() || !exponent) return std::nullopt;
    number.exponent = *exponent - static_cast<int64_t>(fraction.size());
    return number;
}

void multiply(Decimal& number, uint64_t factor) {
    uint64_t carry = 0;
    for (auto digit = number.digits.rbegin(); digit != number.digits.rend(); ++digit) {
        carry += static_cast<uint64_t>(*digit - '0') * factor;
        *digit = static_cast<char>('0' + carry % 10);
        carry /= 10;
    }
    number.digits.insert(0, std::to_string(carry));
}

std::optional<size_t> ceiling_of(const Decimal& number) {
    std::string_view digits = number.digits;
    digits.remove_prefix(std::min(digits.find_first_not_of('0'), digits.size()));
    if (digits.empty()) return 0;
    const auto whole_digits = static_cast<size_t>(std::max<int64_t>(std::ssize(digits) + number.exponent, 0));
    size_t value = 0;
    for (size_t i = 0; i < whole_digits; ++i) {
        if (value > largest_size / 10) return std::nullopt;
        value = value * 10 + (i < digits.size() ? static_cast<size_t>(digits[i] - '0') : 0);
    }
    if (digits.find_first_not_of('0', whole_digits) != std::string_view::npos) ++value;
    if (value > largest_size) return std::nullopt;
    return value;
}

template <typename Number>
std::optional<Number> parse_between(std::string_view text, Number lowest, Number highest) {
    text = trim(text);
    if (text.empty() || text.front() == '-') return std::nullopt;
    Number value{};
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    const bool in_range = value >= lowest && value <= highest;  // false for NaN
    if (error != std::errc() || end != text.data() + text.size() || !in_range) return std::nullopt;
    return value;
}

struct TimeUnit {
    std::array<std::string_view, 5> spellings;
    double milliseconds;
};

constexpr std::array time_units{
    TimeUnit{{"ms", "msec", "msecs", "millisecond", "milliseconds"}, 1},
    TimeUnit{{"s", "sec", "secs", "second", "seconds"}, 1e3},
    TimeUnit{{"m", "min", "mins", "minute", "minutes"}, 60e3},
    TimeUnit{{"h", "hr", "hrs", "hour", "hours"}, 3600e3},
    TimeUnit{{"d", "day", "days"}, 86400e3},
};

}  // namespace

std::string_view unquoted(std::string_view text) {
    text = trim(text);
    const bool quoted =
        text.size() >= 2 && (text.front() == '"' || text.front() == '\'') && text.back() == text.front();
    return quoted ? trim(text.substr(1, text.size() - 2)) : text;
}

std::string upper_case(std::string_view text) {
    std::string result(text);
    for (char& c : result) {
        if (c >= 'a' && c <= 'z') c = static_cast<char>(c - 'a' + 'A');
    }
    return result;
}

bool is_word(std::string_view text, std::string_view lower_case_word) {
    text = trim(text);
    return std::equal(text.begin(), text.end(), lower_case_word.begin(), lower_case_word.end(),
                      [](char given, char wanted) { return lower(given) == wanted; });
}

std::optional<bool> parse_switch(std::string_view text) {
    for (const char* word : {"on", "yes", "true", "1"}) {
        if (is_word(text, word)) return true;
    }
    for (const char* word : {"off", "no", "false", "0"}) {
        if (is_word(text, word)) return false;
    }
    return std::nullopt;
}

std::optional<size_t> parse_size(std::string_view text) {
    text = trim(text);
    std::optional<Decimal> number = take_decimal(text);
    if (!number) return std::nullopt;
    text = trim(text);
    if (!text.empty()) {  // the specification discards whatever follows the suffix
        const size_t suffix = size_suffixes.find(lower(text.front()));
        if (suffix == std::string_view::npos) return std::nullopt;
        multiply(*number, uint64_t{1} << (10 * (suffix + 1)));
    }
    return ceiling_of(*number);
}

std::optional<double> parse_seconds(std::string_view text) {
    constexpr double longest = 1e9;
    text = trim(text);
    const size_t digits = text.find_last_of("0123456789.") + 1;
    const std::string_view suffix = text.substr(digits);
    const std::optional<double> count = parse_between(text.substr(0, digits), 0.0, longest * 1e3);
    if (!count) return std::nullopt;
    const auto bounded = [](double seconds) { return seconds <= longest ? std::optional(seconds) : std::nullopt; };
    if (suffix.empty()) return bounded(*count);
    for (const auto& [spellings, milliseconds] : time_units) {
        const auto matches = [&](std::string_view spelling) { return is_word(suffix, spelling); };
        if (std::any_of(spellings.begin(), spellings.end(), matches)) return bounded(*count * milliseconds / 1e3);
    }
    return std::nullopt;
}

std::optional<int> parse_integer(std::string_view text, int lowest, int highest) {
    return parse_between(text, lowest, highest);
}

std::string format_size(size_t bytes) {
    std::string suffix;
    for (const char larger : std::string_view("KMGT")) {
        if (bytes == 0 || bytes % 1024 != 0) break;
        bytes /= 1024;
        suffix = larger;
    }
    return std::to_string(bytes) + suffix;
}

std::string format_seconds(double seconds) {
    std::array<char, 32> text{};
    return {text.data(), std::to_chars(text.data(), text.data() + text.size(), seconds).ptr};
}

std::string printable(std::string_view text) {
    constexpr size_t longest = 200;
    constexpr std::string_view hex = "0123456789abcdef";
    std::string result;
    for (const char c : text) {
        const auto byte = static_cast<unsigned char>(c);
        const bool continues_character = (byte & 0xc0) == 0x80;
        if (result.size() >= longest + (continues_character ? 3 : 0)) return result + "...";
        if (byte < 0x20 || byte == 0x7f) {
            result += {'\\', 'x', hex[byte / 16], hex[byte % 16]};
        } else {
            result += c;
        }
    }
    return result;
}

}  // namespace quietus
