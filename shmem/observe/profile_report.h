// The files that PE 0 writes: the profile's page and data, and the timeline.
#pragma once

#include "common/settings/settings.h"
#include "shmem/observe/profile_json.h"

namespace quietus::profile {

// Returns a sentence if they cannot be written, and leaves them as they are. A relative path counts from the directory
// of the first check.
std::string check_files(const Settings& settings);
// `snapshots` are encoded profiles, in any order. A PE without one is shown as having done nothing. Warns if it
// fails.
void write_files(const Settings& settings, int npes, const std::vector<std::string>& snapshots, Ending ending);

}  // namespace quietus::profile
