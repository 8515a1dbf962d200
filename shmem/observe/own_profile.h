// This PE's part of the job's profile: its counts, and how it reaches the others.
#pragma once

#include "shmem/observe/profile_data.h"
#include "spml/fabric.h"

namespace quietus {

// The timeline is made from the same counts.
inline bool is_profiled(const spml::Fabric& fabric) {
    return fabric.directory().job_has(spml::wants_profile) || fabric.directory().job_has(spml::wants_timeline);
}

profile::PeProfile own_profile(spml::Fabric& fabric);

}  // namespace quietus
