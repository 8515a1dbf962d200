// Descriptors and threads: making room for the library's own, and naming the limit when there is none.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace quietus {

// If standard input, output or error is closed, the next descriptor that anyone opens takes its number, and with it the
// program's output. This fills the gap with a descriptor on which reads and writes fail as they did before.
void reserve_standard_descriptors();

// Adds `count` to the soft limit that the process began with, so that the program keeps the allowance that it had.
void make_room_for_descriptors(size_t count);
// Raises the soft `ulimit -u` to the hard one. It counts all the user's processes, so the need cannot be known.
void make_room_for_threads();

// Whether fewer than four are left. An event loop takes as many, and libevent exits by itself if it cannot have them.
bool descriptors_are_scarce();

// If `text` reports that descriptors or threads have run out, a clause that names the limit. Otherwise empty.
std::string limit_behind(std::string_view text);

}  // namespace quietus
