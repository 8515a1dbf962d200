// Known cures for what the counts of a call site show.
#pragma once

#include "shmem/observe/job_profile.h"

namespace quietus::profile {

// A sentence or two, or nothing. docs/profiling.md gives the rules.
std::string advice_for(const JobSite& site, const std::vector<PeProfile>& pes);

}  // namespace quietus::profile
