// A driver between oshrun and the program may close the descriptors that it has inherited, as Python's subprocess does.
// The program then gets new ones from oshrun: it connects to the abstract socket that QUIETUS_OSHRUN names, sends its
// rank as text, and receives the number of PEs as text. Attached are its control channel and its PMI-1 socket.
//
// Under PMIx a program always asks. A PMIx server hangs, or hands out old values, when a rank comes back with another
// program. So only a PE's first program is left to use PMIx, and gets no PMI-1 socket.
#pragma once

namespace quietus {

inline constexpr const char* oshrun_address_variable = "QUIETUS_OSHRUN";
// Set by oshrun's agent, which another launcher has started. The value is the job's PMIx namespace, if it has one.
inline constexpr const char* agent_variable = "QUIETUS_AGENT";
// The mark that a PE leaves for its children, so that they do not take its place.
inline constexpr const char* pe_mark_variable = "QUIETUS_PE";

// Sets the sockets' variables anew, unless there is no oshrun or another process is this PE already.
void reconnect_to_oshrun(int rank);

}  // namespace quietus
