#include "tools/oshrun/allocation.h"

#include <sstream>

#include "tools/oshrun/options.h"
#include "tools/oshrun/slurm.h"
#include "tools/oshrun/system.h"

namespace quietus::oshrun {
namespace {

// "a 2 b 4", on one line or on a line for each host. Grid Engine adds the queue and the processors to each line.
void add_hosts_with_counts(HostList& hosts, const std::string& text, const std::string& origin, bool one_to_a_line) {
    std::istringstream lines(text);
    std::string entries;
    for (std::string line; getline(lines, line);) {
        std::istringstream words(line);
        for (std::string host; words >> host;) {
            std::string slots;
            words >> slots;
            entries.append(host).append(" slots=").append(slots).append("\n");
            if (one_to_a_line) break;
        }
    }
    hosts.add_lines(entries, origin);
}

HostList hosts_of_batch_job() {
    HostList hosts;
    const auto file_named_by = [](const char* name) { return std::string(name) + ' ' + in_quotes(variable(name)); };
    for (const char* name : {"PBS_NODEFILE", "LSB_DJOB_HOSTFILE"}) {
        if (variable(name).empty()) continue;
        hosts.add_lines(read_host_file(std::string(variable(name)), file_named_by(name)), file_named_by(name));
        return hosts;
    }
    if (const std::string list(variable("LSB_MCPU_HOSTS")); !list.empty()) {
        add_hosts_with_counts(hosts, list, "LSB_MCPU_HOSTS", false);
    } else if (const std::string file(variable("PE_HOSTFILE")); !file.empty()) {
        const std::string origin = file_named_by("PE_HOSTFILE");
        add_hosts_with_counts(hosts, read_host_file(file, origin), origin, true);
    }
    return hosts;
}

}  // namespace

HostList allocated_hosts() {
    if (slurm::inside_allocation() || !variable("PMI_RANK").empty() || !variable("PMIX_RANK").empty()) return {};
    HostList hosts = hosts_of_batch_job();
    if (hosts.hosts().size() != 1) return hosts;
    // The script runs there, whatever name the batch system has for it.
    HostList here;
    here.add_list("localhost:" + std::to_string(hosts.slots()));
    return here;
}

}  // namespace quietus::oshrun
