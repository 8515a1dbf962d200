// Counts and times this PE's calls and regions, for the profile and the timeline.
#pragma once

#include "shmem/observe/call_record.h"
#include "shmem/observe/profile_data.h"

namespace quietus::profile {

// Before any call is recorded. It forgets what an earlier job has counted.
void start(int pe, int npes, bool with_timeline);
// At any time, for all threads.
void set_paused(bool paused);

// True if the call is being timed, and end_call must follow. Threads share no cache line here.
bool begin_call(const CallRecord& call);
void end_call();

void begin_region(std::string_view name);
// False if this thread has no such region open.
bool end_region(std::string_view name);

// This PE's data since the start. What is still open counts until now. Any thread may ask.
PeProfile snapshot();

}  // namespace quietus::profile
