#include "tools/oshrun/handover.h"

#include <algorithm>
#include <array>
#include <climits>
#include <cstdint>

#include "tools/oshrun/agent.h"
#include "tools/oshrun/contact.h"
#include "tools/oshrun/program.h"
#include "tools/oshrun/slurm.h"

namespace quietus::oshrun {
namespace {

std::optional<std::string> find_launcher(Launcher launcher) {
    if (launcher == Launcher::srun) return find_on_path("srun");
    if (launcher == Launcher::hydra) return find_on_path("mpiexec.hydra");
    // A plain mpirun is Open MPI's only if ompi_info stands beside it.
    if (auto mpirun = find_on_path("mpirun")) {
        const std::string directory = mpirun->substr(0, mpirun->rfind('/'));
        if (access((directory + "/mpirun.openmpi").c_str(), X_OK) == 0) return directory + "/mpirun.openmpi";
        if (access((directory + "/ompi_info").c_str(), X_OK) == 0) return mpirun;
    }
    auto prterun = find_on_path("prterun");
    return prterun ? prterun : find_on_path("mpirun.openmpi");
}

std::string own_file() {
    std::array<char, PATH_MAX> path{};
    checked(static_cast<int>(readlink("/proc/self/exe", path.data(), path.size() - 1)), "find oshrun's own file");
    return path.data();
}

const char* how_to_get(Launcher launcher) {
    if (launcher == Launcher::srun) return "Slurm's srun (Debian: slurm-client)";
    if (launcher == Launcher::hydra) return "MPICH's mpiexec.hydra (Debian: mpich)";
    return "Open MPI's mpirun or prterun (Debian: openmpi-bin)";
}

std::vector<Host> hosts_in_order(const Options& options, const HostList& hosts) {
    const int pes = options.pes().value_or(hosts.slots());
    return options.placement.map_by == Level::host ? hosts.deal(pes) : hosts.place(pes);
}

// Hydra and mpirun get the number of PEs and the binding that oshrun would choose. The other hosts cannot be asked, so
// they are taken to be like this one.
void decide_as_here(RemoteJob& job) {
    const Topology cpus = usable_cpus(job.placement.names_caches());
    if (!job.pes) job.pes = job.programs.front().pes = pes_for_host(job.placement, cpus);
    int most = job.hosts.empty() ? std::min(*job.pes, job.placement.per_host.value_or(max_pes)) : 0;
    for (const Host& host : each_once(job.hosts)) most = std::max(most, host.slots);
    const bool fits = int64_t{most} * job.placement.width() <= count_of(cpus, Level::core);
    if (!fits && !job.placement.bind_to && job.placement.binding() == Level::core) job.placement.bind_to = Level::host;
}

}  // namespace

Launcher choose_launcher(const Options& options, const HostList& hosts) {
    const std::vector<Host> placed = hosts_in_order(options, hosts);
    const auto remote = std::find_if(placed.begin(), placed.end(), [](auto& host) { return !is_this_host(host.name); });
    if (options.launcher == Launcher::local && remote != placed.end()) {
        throw Error("--launcher local cannot start PEs on " + remote->name, status_usage);
    }
    if (options.launcher != Launcher::automatic) return options.launcher;
    if (remote == placed.end()) return placed.empty() && slurm::allocation_is_ours() ? Launcher::srun : Launcher::local;
    if (slurm::inside_allocation() && find_launcher(Launcher::srun)) return Launcher::srun;
    for (const Launcher launcher : {Launcher::hydra, Launcher::mpirun}) {
        if (find_launcher(launcher)) return launcher;
    }
    throw Error("starting PEs on " + remote->name + " needs another launcher: install " + how_to_get(Launcher::hydra) +
                    " or " + how_to_get(Launcher::mpirun) + " on every host",
                status_not_found);
}

Handover prepare_handover(Launcher launcher, const Options& options, const HostList& hosts) {
    const auto file = find_launcher(launcher);
    if (!file) {
        throw Error(std::string("this job needs ") + how_to_get(launcher) +
                        " on PATH: install it, or stay on this host with --launcher local",
                    status_not_found);
    }
    RemoteJob job{options.programs, options.pes(),     hosts_in_order(options, hosts),
                  options.exports,  options.placement, options.tags};
    if (!job.pes && hosts.slots() > 0) job.pes = job.programs.front().pes = hosts.slots();
    if (const int slots = slurm::default_pes(job.placement); !job.pes && slots > 0)
        job.pes = job.programs.front().pes = slots;
    // mpirun is given the names of the variables that are set. This one gets its value once oshrun listens.
    if (!options.show) setenv(contact_variable, "", 1);
    job.exports = last_of_each(job.exports);
    // Looked for here, so that a missing program gets one message and not one from each PE.
    for (Program& program : job.programs) {
        program.command[0] = find_program(program.command[0], program.directory);
        program.command.insert(program.command.begin(), {own_file(), agent_option});
    }
    if (launcher != Launcher::srun) decide_as_here(job);

    Handover handover = launcher == Launcher::srun    ? srun_command(job)
                        : launcher == Launcher::hydra ? hydra_command(job)
                                                      : mpirun_command(job);
    handover.command.insert(handover.command.begin(), *file);
    handover.launcher = launcher;
    handover.pes = job.pes;
    return handover;
}

}  // namespace quietus::oshrun
