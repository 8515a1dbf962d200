// The timeline in the Trace Event format, which Perfetto opens.
#pragma once

#include "shmem/observe/job_profile.h"

namespace quietus::profile {

std::string timeline_json(const JobProfile& job);

}  // namespace quietus::profile
