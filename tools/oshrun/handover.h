// For a job that goes beyond this host, an installed launcher starts an agent for each PE.
#pragma once

#include "tools/oshrun/launcher_commands.h"

namespace quietus::oshrun {

// Never `automatic`. Throws Error, saying what to install, when the job needs a launcher and there is none.
Launcher choose_launcher(const Options& options, const HostList& hosts);

Handover prepare_handover(Launcher launcher, const Options& options, const HostList& hosts);

}  // namespace quietus::oshrun
