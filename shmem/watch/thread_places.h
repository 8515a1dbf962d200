// Where in the program's source a thread is, when it is not waiting in the library.
#pragma once

#include <array>
#include <initializer_list>
#include <string>

namespace quietus {

// Innermost first, and null after the last.
using ReturnAddresses = std::array<const void*, 32>;

// For a signal handler: those of the code that it has interrupted.
ReturnAddresses interrupted_calls();

// The innermost that lies outside the system's libraries and has debug information, or else the innermost without.
std::string place_in_program(const ReturnAddresses& calls);

// Interrupts the thread with a signal to see. Empty if it is in a system call, which the signal would cut short.
std::string place_of_running_thread(int id);

// Whether the path of the shared library that holds `address` contains one of `names`.
bool lies_in_library(const void* address, std::initializer_list<const char*> names);

}  // namespace quietus
