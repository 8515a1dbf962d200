// A driver between oshrun and the program may close the descriptors that it has inherited, as Python's subprocess does.
// The program then gets new ones from oshrun: it connects to the abstract socket that QUIETUS_OSHRUN names, sends its
// rank as text, and receives one byte with its PMI-1 socket and its control channel attached.
#pragma once

namespace quietus {

inline constexpr const char* oshrun_address_variable = "QUIETUS_OSHRUN";

// Sets PMI_FD and QUIETUS_CONTROL_FD anew, unless there is no oshrun or another process is this PE already.
void reconnect_to_oshrun();

}  // namespace quietus
