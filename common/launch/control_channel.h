// The socket on which a PE tells oshrun how it is doing. Under other launchers there is none, and nothing is sent.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace quietus {

inline constexpr const char* control_channel_variable = "QUIETUS_CONTROL_FD";

// -1 when there is none.
int control_channel();
void tell_oshrun(std::string_view packet);
// The next packet, if one comes in time. It is empty if oshrun has gone.
std::optional<std::string> hear_from_oshrun(int limit_ms);
// Whether oshrun has said that SIGTERM is ending the job, and that the PEs may save their state first.
bool job_is_saving();
// The same, but waits a moment for it: a batch system signals the PEs itself, so its effects can outrun oshrun's word.
bool job_begins_saving();

// How long PE 0 may take to write the profile of a job that has timed out.
inline constexpr double seconds_to_write_profile = 30;

}  // namespace quietus
