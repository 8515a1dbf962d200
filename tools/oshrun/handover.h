// Jobs that go beyond this host are handed to an installed launcher.
#pragma once

#include <string>
#include <vector>

#include "tools/oshrun/hosts.h"
#include "tools/oshrun/options.h"

namespace quietus::oshrun {

struct Handover {
    std::vector<Export> environment;  // to set for the launcher itself
    std::vector<std::string> command;
};

// Never `automatic`. Throws Error, saying what to install, when the job needs a launcher and there is none.
Launcher choose_launcher(const Options& options, const HostList& hosts);

Handover prepare_handover(Launcher launcher, const Options& options, const HostList& hosts);

}  // namespace quietus::oshrun
