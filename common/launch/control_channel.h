// The socket on which a PE tells oshrun how it is doing. Under other launchers there is none, and nothing is sent.
#pragma once

#include <string_view>

namespace quietus {

// -1 when there is none.
int control_channel();
void tell_oshrun(std::string_view packet);
// Whether oshrun has said that SIGTERM is ending the job, and that the PEs may save their state first. Whoever reads
// the channel must call this before each packet.
bool job_is_saving();

// How long PE 0 may take to write the profile of a job that has timed out.
inline constexpr double seconds_to_write_profile = 30;

}  // namespace quietus
