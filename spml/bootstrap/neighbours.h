// How the PEs of one machine find each other without reading a record of every PE in the job: they all try to bind
// one abstract Unix socket, and the winner hands the others a shared table.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/function_ref.h"
#include "common/system/descriptor.h"
#include "spml/bootstrap/launcher.h"

namespace quietus::spml {

// The winner has one to each of the others, and they have one to it.
struct NeighbourSockets {
    std::vector<Descriptor> ends;
    bool is_winner = false;
};

struct MachineFiles {
    Descriptor table;
    Descriptor bell;  // an eventfd that every progress thread watches
    NeighbourSockets sockets;
};

// One PE of each machine calls `create_table`, with the introductions of all its PEs.
MachineFiles meet_neighbours(Launcher& launcher, std::string_view introduction,
                             FunctionRef<Descriptor(const std::vector<std::string>&)> create_table);

inline constexpr size_t most_passed_files = 8;

// Every PE of the machine offers some files, and `take` gets those of each of the `members` in turn. In this PE's own
// turn it may get none. It must wait there for the other PEs, since the kernel limits how many descriptors are under
// way.
void pass_files_around(const NeighbourSockets& sockets, int members, int own_index, std::span<const int> files,
                       FunctionRef<void(int index, const std::vector<Descriptor>& files)> take);

}  // namespace quietus::spml
