// What Slurm's variables say about the place where oshrun runs.
#pragma once

#include <string>

#include "tools/oshrun/agent_link.h"
#include "tools/oshrun/placement.h"

namespace quietus::oshrun::slurm {

bool inside_allocation();
bool inside_step();
// Whether oshrun is to start its PEs on the allocation's nodes.
bool allocation_is_ours();

// Each is 0 when unknown.
long allocated_cpus();
int allocated_nodes();
int allocated_tasks();
// For a command line without -n: one for each slot, as Hydra counts. srun alone would start one on each node.
int default_pes(const Placement& placement);

// For srun's --mpi: the user's or the site's choice if the library speaks it, and otherwise pmi2.
std::string mpi_type();
// Where a site has a firewall in front of its login nodes, these are the ports that it lets the other nodes reach.
PortRange srun_ports();

}  // namespace quietus::oshrun::slurm
