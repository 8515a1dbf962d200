// What Slurm's variables say about the place where oshrun runs.
#pragma once

namespace quietus::oshrun::slurm {

bool inside_allocation();
bool inside_step();
// Whether oshrun is to start its PEs on the allocation's nodes.
bool allocation_is_ours();

// Each is 0 when unknown.
long allocated_cpus();
int allocated_nodes();
int allocated_tasks();

}  // namespace quietus::oshrun::slurm
