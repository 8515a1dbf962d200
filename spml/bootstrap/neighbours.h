// How the PEs of one machine find each other without reading a record of every PE in the job: they all try to bind
// one abstract Unix socket, and the winner hands the others a shared table.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/descriptor.h"
#include "common/function_ref.h"
#include "spml/bootstrap/launcher.h"

namespace quietus::spml {

struct MachineFiles {
    Descriptor table;
    Descriptor bell;  // an eventfd that every progress thread watches
};

// One PE of each machine calls `create_table`, with the introductions of all its PEs.
MachineFiles meet_neighbours(Launcher& launcher, std::string_view introduction,
                             FunctionRef<Descriptor(const std::vector<std::string>&)> create_table);

}  // namespace quietus::spml
