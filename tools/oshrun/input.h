// Standard input for a PE 0 behind an agent. Hydra fails on more than a pipe holds, and Open MPI 5 drops what comes
// before the PE has started. So a file or a pipe travels on a connection of its own, and only a terminal is left to
// them.
#pragma once

#include "tools/oshrun/system.h"

namespace quietus::oshrun {

// Whether standard input is a file, a pipe or a socket.
bool has_input_to_carry();

// Puts /dev/null in the place of standard input.
void give_up_input();

// Copies in a thread, as fast as `to` is read, and then closes both. Throws Error.
void carry_input(Descriptor from, Descriptor to);

}  // namespace quietus::oshrun
