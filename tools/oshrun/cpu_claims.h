// How the jobs on a machine learn which CPUs the others use.
//
// A claim is a read lock on one byte of a directory that every user can open. So there is no file to create or remove,
// and claims end with the job however it ends.
#pragma once

#include "tools/oshrun/placement.h"
#include "tools/oshrun/system.h"

namespace quietus::oshrun {

class CpuClaims {
public:
    // Other jobs wait from here until `claim`, so that two that start together do not choose the same CPUs.
    CpuLoads survey(const Topology& cpus);
    void claim(const CpuSet& cpus);

private:
    bool is_claimed(int cpu, int first_slot, int slots) const;

    Descriptor directory_;
};

}  // namespace quietus::oshrun
