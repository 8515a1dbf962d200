// One PE's profile, and the two forms it takes: bytes between PEs, and JSON for people and the page.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace quietus::profile {

struct Totals {
    uint64_t calls = 0;
    uint64_t bytes = 0;
    uint64_t ns = 0;
    uint64_t waited_ns = 0;

    Totals& operator+=(const Totals& more) {
        calls += more.calls;
        bytes += more.bytes;
        ns += more.ns;
        waited_ns += more.waited_ns;
        return *this;
    }
};

struct Traffic {
    uint64_t calls = 0;
    uint64_t bytes = 0;
};

struct PeProfile {
    uint64_t pe = 0;
    std::string host;
    uint64_t elapsed_ns = 0;
    std::map<std::string, Totals> routines;
    std::map<uint64_t, Traffic> targets;
};

std::string encode(const PeProfile& profile);
std::optional<PeProfile> decode(std::string_view bytes);

// Quoted, valid UTF-8 whatever `text` holds, and free of anything that means something inside an HTML script element.
std::string json_string(std::string_view text);

// docs/debugging.md describes the format.
std::string to_json(const std::vector<std::string>& command, const std::vector<PeProfile>& pes);

}  // namespace quietus::profile
