// What the operating system says about this process and what it may use.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace quietus {

// The first 4 KiB of a file, which is all of most files in /proc. Empty if it cannot be read.
std::string small_file(const std::string& path);

// The machine's memory, or the tightest limit among this process's control groups.
size_t usable_memory();
// How much more this process may map. SIZE_MAX when nothing limits it.
size_t free_address_space();
// "`ulimit -f`" or "`ulimit -v`": the one to raise for more shared memory.
const char* limit_on_shared_memory();
// Raises a soft `ulimit -d` well beyond what the library needs, and ends the job unless that leaves room for these
// bytes and for the stacks of these threads.
void require_room_for_data(size_t bytes, size_t threads);

bool runs_under_valgrind();
// Whether Yama's usual rule holds, and no debugger is attached.
bool only_ancestors_may_trace();

// Equal for processes that can open each other's descriptors and sockets.
std::string machine_identity();
// Equal for processes that have the same network interfaces and abstract sockets.
uint64_t network_identity();
std::string host_name();

// What devices have pinned of this process's memory.
size_t pinned_bytes();

}  // namespace quietus
