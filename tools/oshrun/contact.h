// How an agent finds oshrun, and how each knows the other. It travels in the environment, which other users cannot
// read.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/system/interfaces.h"

namespace quietus::oshrun {

inline constexpr const char* contact_variable = "QUIETUS_CONTACT";

struct Contact {
    std::string greeting;  // oshrun says it first: on another host, the same address and port may be anybody's
    std::string secret;    // only then does the agent say this
    std::string launcher;  // as --launcher names it
    uint16_t port = 0;
    std::vector<IpAddress> addresses;  // the best first, and none of loopback
    int pes = 0;                       // 0 if srun decides
    bool has_input = false;            // for PE 0's agent to fetch

    std::string text() const;
    static std::optional<Contact> parse(std::string_view text);

    bool operator==(const Contact&) const = default;
};

// Takes the text up to the first `separator`, or all of it, off the front of `text`.
std::string_view take_word(std::string_view& text, char separator = ' ');

std::string text_of(const IpAddress& address);

}  // namespace quietus::oshrun
