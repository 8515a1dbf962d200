#include "tools/oshrun/slurm.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "common/launch/pmi_line.h"
#include "tools/oshrun/options.h"

namespace quietus::oshrun::slurm {
namespace {

std::string_view variable(const char* name) {
    const char* value = getenv(name);
    return value != nullptr ? value : "";
}

}  // namespace

bool inside_allocation() { return !variable("SLURM_JOB_ID").empty(); }

// The numbers of the batch step and of salloc's shell lie beyond an int.
bool inside_step() { return pmi::to_integer(variable("SLURM_STEP_ID")).value_or(-1) >= 0; }

// A task that srun started has been given its place already, unless it is an interactive shell.
bool allocation_is_ours() { return inside_allocation() && (!inside_step() || !variable("SLURM_PTY_PORT").empty()); }

// Adds up a list such as "16(x2),8".
long allocated_cpus() {
    long total = 0;
    const std::string list = ',' + std::string(variable("SLURM_JOB_CPUS_PER_NODE"));
    for (const char* comma = list.c_str(); comma != nullptr; comma = strchr(comma + 1, ',')) {
        char* end = nullptr;
        const long cpus = strtol(comma + 1, &end, 10);
        const long nodes = std::string_view(end).starts_with("(x") ? strtol(end + 2, nullptr, 10) : 1;
        total += std::clamp<long>(cpus, 0, max_pes) * std::clamp<long>(nodes, 0, max_pes);
    }
    return total;
}

int allocated_nodes() { return pmi::to_integer(variable("SLURM_JOB_NUM_NODES")).value_or(0); }

int allocated_tasks() { return pmi::to_integer(variable("SLURM_NTASKS")).value_or(0); }

}  // namespace quietus::oshrun::slurm
