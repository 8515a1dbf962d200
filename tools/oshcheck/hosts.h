// The job's hosts, and what an administrator should know about each.
#pragma once

#include <string>
#include <vector>

namespace quietus::oshcheck {

// A host is the PEs that share memory.
struct Host {
    int first_pe;
    std::string name;  // known to PE 0 only, as are the next two
    std::string description;
    std::string advice;  // a line for each thing to change
};

// Every PE calls it, after the checks have made their connections.
std::vector<Host> survey_hosts();
// Hosts that are alike are described once.
void print_hosts(const std::vector<Host>& hosts);

}  // namespace quietus::oshcheck
