// A job in the words of each launcher that oshrun hands over to.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/oshrun/hosts.h"
#include "tools/oshrun/options.h"

namespace quietus::oshrun {

struct Handover {
    std::vector<Export> environment;  // to set for the launcher itself
    std::vector<std::string> command;
    Launcher launcher = Launcher::automatic;
    std::optional<int> pes{};  // unless srun decides
};

// What the command line has left open is decided here, except what srun knows better.
struct RemoteJob {
    std::vector<Program> programs;  // with the files that were found, and their counts
    std::optional<int> pes;
    std::vector<Host> hosts;  // in the order of the PEs, so a host may be named again; or none
    std::vector<Export> exports;
    Placement placement;
    OutputTags tags = OutputTags::none;
};

// The commands lack the launcher's own name.
Handover srun_command(const RemoteJob& job);
Handover hydra_command(const RemoteJob& job);
Handover mpirun_command(const RemoteJob& job);

}  // namespace quietus::oshrun
