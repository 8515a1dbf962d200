// Where in the program's source a thread is, when it is not waiting in the library.
#pragma once

#include <string>

#include "common/system/call_chain.h"

namespace quietus {

// For a signal handler: those of the code that it has interrupted.
CallChain interrupted_calls();

// Interrupts the thread with a signal to see. Empty if it is in a system call, which the signal would cut short.
std::string place_of_running_thread(int id);

}  // namespace quietus
