// The profiles of all PEs, with their calls put together by source line.
#pragma once

#include <map>

#include "shmem/observe/profile_data.h"

namespace quietus::profile {

// The calls of one routine from one line, within one region.
struct JobSite {
    std::string routine;
    SourcePlace place;
    std::string region;
    Totals totals{};
    uint64_t lone_quiets = 0;
    std::map<int, Totals> by_pe{};
    std::map<std::vector<std::string>, std::map<int, Totals>> by_callers{};  // by their lines, and then by PE
};

struct JobProfile {
    // Reads the debug information of the program's files.
    explicit JobProfile(std::vector<PeProfile> all);

    std::vector<PeProfile> pes;
    std::vector<JobSite> sites;
    std::vector<std::vector<size_t>> site_numbers;  // for each PE, where each of its sites went
};

}  // namespace quietus::profile
