#include "shmem/observe/profile_data.h"

#include <cstring>

#include "config.h"

namespace quietus::profile {
namespace {

constexpr int format_version = 1;

void put(std::string& bytes, uint64_t number) { bytes.append(reinterpret_cast<const char*>(&number), sizeof number); }

void put(std::string& bytes, const std::string& text) {
    put(bytes, text.size());
    bytes += text;
}

bool take(std::string_view& bytes, uint64_t& number) {
    if (bytes.size() < sizeof number) return false;
    memcpy(&number, bytes.data(), sizeof number);
    bytes.remove_prefix(sizeof number);
    return true;
}

bool take(std::string_view& bytes, std::string& text) {
    uint64_t size = 0;
    if (!take(bytes, size) || size > bytes.size()) return false;
    text = bytes.substr(0, size);
    bytes.remove_prefix(size);
    return true;
}

template <typename... Fields>
void put_all(std::string& bytes, const Fields&... fields) {
    (put(bytes, fields), ...);
}

template <typename... Fields>
bool take_all(std::string_view& bytes, Fields&... fields) {
    return (take(bytes, fields) && ...);
}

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

std::string member(std::string_view name, uint64_t value) { return json_string(name) + ": " + std::to_string(value); }

std::string members(const Totals& totals) {
    return member("calls", totals.calls) + ", " + member("bytes", totals.bytes) + ", " + member("ns", totals.ns) +
           ", " + member("waited_ns", totals.waited_ns);
}

template <typename Items, typename Show>
std::string list(const Items& items, std::string_view separator, Show show) {
    std::string text;
    for (const auto& item : items) text.append(text.empty() ? "" : separator).append(show(item));
    return "[" + text + "]";
}

std::string routine_json(const std::pair<const std::string, Totals>& routine) {
    return "{\"name\": " + json_string(routine.first) + ", " + members(routine.second) + "}";
}

std::string target_json(const std::pair<const uint64_t, Traffic>& target) {
    return "[" + std::to_string(target.first) + "," + std::to_string(target.second.calls) + "," +
           std::to_string(target.second.bytes) + "]";
}

std::string pe_json(const PeProfile& pe) {
    Totals sum;
    for (const auto& routine : pe.routines) sum += routine.second;
    return "{" + member("pe", pe.pe) + ", \"host\": " + json_string(pe.host) + ", " +
           member("elapsed_ns", pe.elapsed_ns) + ", " + members(sum) +
           ",\n   \"routines\": " + list(pe.routines, ",\n    ", routine_json) +
           ",\n   \"targets\": " + list(pe.targets, ",", target_json) + "}";
}

}  // namespace

std::string encode(const PeProfile& profile) {
    std::string bytes;
    put_all(bytes, profile.pe, profile.host, profile.elapsed_ns, profile.routines.size(), profile.targets.size());
    for (const auto& [name, sum] : profile.routines) put_all(bytes, name, sum.calls, sum.bytes, sum.ns, sum.waited_ns);
    for (const auto& [target, traffic] : profile.targets) put_all(bytes, target, traffic.calls, traffic.bytes);
    return bytes;
}

std::optional<PeProfile> decode(std::string_view bytes) {
    PeProfile profile;
    uint64_t routines = 0;
    uint64_t targets = 0;
    if (!take_all(bytes, profile.pe, profile.host, profile.elapsed_ns, routines, targets)) return std::nullopt;
    for (; routines > 0; --routines) {
        std::string name;
        Totals sum;
        if (!take_all(bytes, name, sum.calls, sum.bytes, sum.ns, sum.waited_ns)) return std::nullopt;
        profile.routines[name] = sum;
    }
    for (; targets > 0; --targets) {
        uint64_t target = 0;
        Traffic traffic;
        if (!take_all(bytes, target, traffic.calls, traffic.bytes)) return std::nullopt;
        profile.targets[target] = traffic;
    }
    if (!bytes.empty()) return std::nullopt;
    return profile;
}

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

std::string to_json(const std::vector<std::string>& command, const std::vector<PeProfile>& pes) {
    std::map<std::string, Totals> routines;
    for (const PeProfile& pe : pes) {
        for (const auto& [name, totals] : pe.routines) routines[name] += totals;
    }
    return R"({"format": "quietus-profile", )" + member("version", format_version) +
           ", \"library\": " + json_string(PACKAGE_VERSION) + ",\n \"command\": " + list(command, ", ", json_string) +
           ",\n \"routines\": " + list(routines, ",\n  ", routine_json) +
           ",\n \"pes\": " + list(pes, ",\n  ", pe_json) + "}\n";
}

}  // namespace quietus::profile
