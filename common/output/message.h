// Lines for the user. Each is one write, under no lock, so that it survives whatever else is going on.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace quietus {

// Until this is called, lines carry the rank that the launcher's environment gives.
void set_message_pe(int pe);
int message_pe();

// Writes "quietus: PE n: " and the text.
[[gnu::format(printf, 1, 2)]] void say(const char* format, ...);
[[gnu::format(printf, 1, 2)]] void warn(const char* format, ...);
void write_to_stderr(std::string_view text);

[[gnu::format(printf, 1, 2)]] std::string formatted(const char* format, ...);
// "1.5 GiB"
std::string readable_size(size_t bytes);
// "PE 3" or "PEs 0-2, 7", from ascending numbers. A long list is cut short.
std::string readable_pes(const std::vector<int>& pes);

}  // namespace quietus
