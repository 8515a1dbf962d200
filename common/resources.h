// What the operating system says about this process and what it may use.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace quietus {

// The machine's memory, or the tightest limit among this process's control groups.
size_t usable_memory();
// How much more this process may map. SIZE_MAX when nothing limits it.
size_t free_address_space();

// Ascending. Empty when /proc does not say.
std::vector<int> thread_ids();
// Whether a timer's signal or a child process could still change this process's memory.
bool has_timers_or_children();

// Equal for processes that can open each other's descriptors and sockets.
std::string machine_identity();
std::string host_name();

}  // namespace quietus
