// The profile as JSON, for people's tools and for the page. docs/profiling.md describes the format.
#pragma once

#include "shmem/observe/job_profile.h"

namespace quietus::profile {

enum class Ending { finalize, timeout };

std::string profile_json(const JobProfile& job, const std::vector<std::string>& command, Ending ending);

}  // namespace quietus::profile
