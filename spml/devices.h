// What this machine's RDMA devices would do for a job. For oshinfo.
#pragma once

#include <string>

#include "common/settings/settings.h"

namespace quietus::spml {

// For people to read.
struct PathDescription {
    std::string path;
    std::string device;  // empty unless UCX has an RDMA device
    std::string atomics;
};

// For a job that spans machines like this one. It starts UCX if there is a device, and fails as such a job would.
PathDescription describe_path_between_machines(const Settings& settings);

}  // namespace quietus::spml
