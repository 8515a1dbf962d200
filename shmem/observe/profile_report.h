// The profile's two files.
#pragma once

#include <string>
#include <vector>

#include "shmem/observe/profile_data.h"

namespace quietus::profile {

// Both return a sentence if they fail. The check leaves the files as they are.
std::string check_files(const std::string& path);
std::string write_files(const std::string& path, const std::vector<PeProfile>& pes);

}  // namespace quietus::profile
