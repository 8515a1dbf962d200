// What /proc says about the threads of this process.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace quietus {

// Ascending. Empty when /proc does not say.
std::vector<int> thread_ids();
std::string thread_name(int id);
// False while it is blocked in a system call.
bool thread_is_running(int id);

// Has a value if the thread sleeps, with no time limit, until another thread of this process wakes it or ends. That is
// how an idle OpenMP pool waits. The value counts the thread's sleeps, so it changes if the thread has run.
std::optional<uint64_t> sleeps_of_idle_thread(int id);

}  // namespace quietus
