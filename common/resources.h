// What the operating system says about this process and what it may use.
#pragma once

#include <cstddef>
#include <string>

namespace quietus {

// The first 4 KiB of a file, which is all of most files in /proc. Empty if it cannot be read.
std::string small_file(const std::string& path);

// The machine's memory, or the tightest limit among this process's control groups.
size_t usable_memory();
// How much more this process may map. SIZE_MAX when nothing limits it.
size_t free_address_space();

// Equal for processes that can open each other's descriptors and sockets.
std::string machine_identity();
std::string host_name();

}  // namespace quietus
