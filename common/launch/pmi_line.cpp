#include "common/launch/pmi_line.h"

#include <algorithm>

namespace quietus::pmi {
namespace {

constexpr std::string_view hex_digits = "0123456789abcdef";

bool is_control(unsigned char c) { return (c < ' ' && c != '\t') || c == 0x7f; }

// Flux and newer MPICH put spaces in these.
bool is_free_text(std::string_view name) { return name == "value" || name == "msg" || name == "message"; }

}  // namespace

std::optional<Line> Line::parse(std::string_view text) {
    if (text.size() > max_line || std::any_of(text.begin(), text.end(), is_control)) return std::nullopt;
    Line line;
    size_t previous_end = 0;
    for (size_t start = 0; (start = text.find_first_not_of(' ', previous_end)) != std::string_view::npos;) {
        const size_t end = std::min(text.find(' ', start), text.size());
        const std::string_view word = text.substr(start, end - start);
        const size_t equals = word.find('=');
        if (equals != std::string_view::npos && equals > 0) {
            if (line.field(word.substr(0, equals))) return std::nullopt;
            line.fields_.emplace_back(word.substr(0, equals), word.substr(equals + 1));
        } else if (!line.fields_.empty() && is_free_text(line.fields_.back().first)) {
            line.fields_.back().second += text.substr(previous_end, end - previous_end);
        } else {
            return std::nullopt;
        }
        previous_end = end;
    }
    if (line.fields_.empty() || line.fields_.front().first != "cmd" || line.command().empty()) return std::nullopt;
    return line;
}

std::optional<std::string_view> Line::field(std::string_view name) const {
    for (const auto& [key, value] : fields_) {
        if (key == name) return value;
    }
    return std::nullopt;
}

void LineReader::feed(std::string_view bytes) {
    if (!refused_) pending_ += bytes;
}

std::optional<Line> LineReader::next() {
    if (refused_) return std::nullopt;
    const size_t end = pending_.find('\n');
    if (end == std::string::npos) {
        refused_ = pending_.size() > max_line;
        return std::nullopt;
    }
    auto line = Line::parse(std::string_view(pending_).substr(0, end));
    pending_.erase(0, end + 1);
    refused_ = !line;
    return line;
}

std::string to_hex(std::string_view bytes) {
    std::string hex;
    hex.reserve(2 * bytes.size());
    for (const char c : bytes) {
        const auto byte = static_cast<unsigned char>(c);
        hex += hex_digits[byte / 16];
        hex += hex_digits[byte % 16];
    }
    return hex;
}

std::optional<std::string> from_hex(std::string_view hex) {
    if (hex.size() % 2 != 0) return std::nullopt;
    std::string bytes(hex.size() / 2, '\0');
    for (size_t i = 0; i < bytes.size(); i++) {
        const char* digits = hex.data() + 2 * i;
        unsigned char byte = 0;
        if (std::from_chars(digits, digits + 2, byte, 16).ptr != digits + 2) return std::nullopt;
        bytes[i] = static_cast<char>(byte);
    }
    return bytes;
}

}  // namespace quietus::pmi
