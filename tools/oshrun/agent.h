// `oshrun --agent PROGRAM...`, which another launcher starts in the place of each PE. It runs the PE as its child, and
// lets the oshrun that the user started supervise it. The launcher still places the PE, carries its output,
// and serves PMI-1 or PMIx, so an MPI in the program sees the launcher that it expects.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace quietus::oshrun {

inline constexpr const char* agent_option = "--agent";

// Returns 0 however the PE has ended, or the launcher would kill the others. With no oshrun to call, as when the
// command of --show is run by hand, the process just becomes the program. Throws Error.
int run_agent(std::span<char*> own_arguments, const std::vector<std::string>& command);

}  // namespace quietus::oshrun
