// Jobs that go beyond this host are handed to an installed launcher.
#pragma once

#include "tools/oshrun/launcher_commands.h"

namespace quietus::oshrun {

// Never `automatic`. Throws Error, saying what to install, when the job needs a launcher and there is none.
Launcher choose_launcher(const Options& options, const HostList& hosts);

Handover prepare_handover(Launcher launcher, const Options& options, const HostList& hosts);

}  // namespace quietus::oshrun
