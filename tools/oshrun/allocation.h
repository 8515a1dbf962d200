// The hosts and slots of a job of PBS, LSF or Grid Engine. In Slurm, srun knows them itself.
#pragma once

#include "tools/oshrun/hosts.h"

namespace quietus::oshrun {

// Empty outside such a job, and in a process that another launcher has placed already. Throws Error.
HostList allocated_hosts();

}  // namespace quietus::oshrun
