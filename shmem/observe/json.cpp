#include "shmem/observe/json.h"

namespace quietus::profile {
namespace {

// The length of the character that starts `text`, or 0 if that is not UTF-8.
size_t character_length(std::string_view text) {
    const auto first = static_cast<unsigned char>(text.front());
    if (first < 0x80) return 1;
    if (first < 0xc2 || first > 0xf4) return 0;
    const size_t length = 2 + (first >= 0xe0 ? 1 : 0) + (first >= 0xf0 ? 1 : 0);
    if (text.size() < length) return 0;
    uint32_t code = first & (0x7fU >> length);
    for (const char next : text.substr(1, length - 1)) {
        if ((next & 0xc0) != 0x80) return 0;
        code = code << 6 | (next & 0x3f);
    }
    const bool overlong = (length == 3 && code < 0x800) || (length == 4 && code < 0x10000);
    const bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return overlong || surrogate || code > 0x10ffff ? 0 : length;
}

}  // namespace

std::string json_string(std::string_view text) {
    constexpr std::string_view hex = "0123456789abcdef";
    constexpr std::string_view special = "\"\\<>&\x7f";
    std::string json = "\"";
    while (!text.empty()) {
        const size_t length = character_length(text);
        const auto first = static_cast<unsigned char>(text.front());
        if (length == 0) {
            json += "\\ufffd";
        } else if (first < 0x20 || special.find(text.front()) != std::string_view::npos) {
            json += {'\\', 'u', '0', '0', hex[first / 16], hex[first % 16]};
        } else {
            json += text.substr(0, length);
        }
        text.remove_prefix(length == 0 ? 1 : length);
    }
    return json + "\"";
}

JsonObject& JsonObject::json(std::string_view name, std::string_view value) {
    members_.append(members_.empty() ? "\"" : ", \"").append(name).append("\": ").append(value);
    return *this;
}

}  // namespace quietus::profile
