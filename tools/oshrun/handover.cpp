#include "tools/oshrun/handover.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "common/launch/pmi_line.h"
#include "tools/oshrun/binding.h"
#include "tools/oshrun/program.h"

namespace quietus::oshrun {
namespace {

using Words = std::vector<std::string>;

void append(Words& words, const Words& more) { words.insert(words.end(), more.begin(), more.end()); }

std::string_view variable(const char* name) {
    const char* value = getenv(name);
    return value != nullptr ? value : "";
}

// The numbers of the batch step and of salloc's shell lie beyond an int.
bool inside_slurm_step() { return pmi::to_integer(variable("SLURM_STEP_ID")).value_or(-1) >= 0; }

// A task that srun started has been given its place already, unless it is an interactive shell.
bool allocation_is_ours() {
    return !variable("SLURM_JOB_ID").empty() && (!inside_slurm_step() || !variable("SLURM_PTY_PORT").empty());
}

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

const char* how_to_get(Launcher launcher) {
    if (launcher == Launcher::srun) return "Slurm's srun (Debian: slurm-client)";
    if (launcher == Launcher::hydra) return "MPICH's mpiexec.hydra (Debian: mpich)";
    return "Open MPI's mpirun or prterun (Debian: openmpi-bin)";
}

std::string with_counts(const std::vector<Host>& placed) {
    std::string list;
    for (const Host& host : placed) {
        if (host.name.find(':') != std::string::npos) {
            throw Error("launchers cannot take the IPv6 address " + host.name + ": use a name", status_usage);
        }
        list += (list.empty() ? "" : ",") + host.name + ':' + std::to_string(host.slots);
    }
    return list;
}

// The other hosts cannot be asked, so they are taken to have as many cores as this one.
bool should_bind(Binding binding, const std::vector<Host>& placed) {
    if (binding != Binding::automatic) return binding == Binding::core;
    const auto cores = static_cast<int>(usable_cores().size());
    return std::all_of(placed.begin(), placed.end(), [&](const Host& host) { return host.slots <= cores; });
}

// Without --kill-on-bad-exit, srun lets the others wait for ever for a PE that was killed.
Words srun_options(const Options& options, const std::vector<Host>& placed, std::optional<int> pes) {
    Words words{"--mpi=pmi2", "--kill-on-bad-exit=1", "--export=ALL", "--input=0"};
    if (inside_slurm_step()) words.emplace_back("--overlap");
    const long cpus = allocated_cpus();
    const bool crowded = pes && cpus > 0 && *pes > cpus;
    if (pes) words.push_back("--ntasks=" + std::to_string(*pes));
    if (pes && placed.empty() && *pes < pmi::to_integer(variable("SLURM_JOB_NUM_NODES")).value_or(0))
        words.push_back("--nodes=" + std::to_string(*pes));  // or srun warns of the unused ones
    if (crowded) words.emplace_back("--overcommit");
    if (crowded || options.binding != Binding::automatic) {
        words.emplace_back(options.binding == Binding::core && !crowded ? "--cpu-bind=cores" : "--cpu-bind=none");
    }
    std::string nodes;
    for (const Host& host : placed) {
        for (int i = 0; i < host.slots; i++) nodes += (nodes.empty() ? "" : ",") + host.name;
    }
    if (!nodes.empty()) append(words, {"--distribution=arbitrary", "--nodelist=" + nodes});
    return words;
}

Words hydra_options(const std::vector<Export>& settings, const std::vector<Host>& placed, int pes, bool bind) {
    Words words{"-n", std::to_string(pes), "-bind-to", bind ? "core" : "none"};
    if (!placed.empty()) append(words, {"-hosts", with_counts(placed)});
    for (const Export& setting : settings) append(words, {"-genv", setting.name, *setting.value});
    return words;
}

// Leaves out what describes this host or this login, and what the launcher sets itself.
bool travels(std::string_view name) {
    for (const char* prefix : {"SSH_", "XDG_", "OMPI_", "PMIX_", "PRTE_", "PMI_"}) {
        if (name.starts_with(prefix)) return false;
    }
    for (const char* local : {"", "_", "HOSTNAME", "HOST", "DISPLAY", "PWD", "OLDPWD", "SHLVL"}) {
        if (name == local) return false;
    }
    return std::all_of(name.begin(), name.end(), [](unsigned char c) { return isalnum(c) != 0 || c == '_'; });
}

// mpirun passes on only the variables that it is told of. By name, their values stay off its command line.
Words mpirun_options(const std::vector<Export>& exports, const std::vector<Host>& placed, int pes, bool bind) {
    Words words{"-n",        std::to_string(pes),
                "--map-by",  "slot:OVERSUBSCRIBE",
                "--bind-to", bind ? "core:overload-allowed" : "none"};
    if (geteuid() == 0) words.emplace_back("--allow-run-as-root");
    if (!placed.empty()) append(words, {"--host", with_counts(placed)});
    for (char** entry = environ; *entry != nullptr; entry++) {
        const std::string name(*entry, strcspn(*entry, "="));
        const auto given = std::find_if(exports.begin(), exports.end(), [&](auto& e) { return e.name == name; });
        if (given == exports.end() ? travels(name) : !given->value) append(words, {"-x", name});
    }
    for (const Export& setting : exports) {
        if (setting.value) append(words, {"-x", setting.name + '=' + *setting.value});
    }
    return words;
}

// Each name once, with its last value.
std::vector<Export> exports_of(const Options& options) {
    std::vector<Export> given = options.exports;
    if (options.timeout) given.push_back({"SHMEM_TIMEOUT", std::to_string(*options.timeout)});
    std::vector<Export> exports;
    for (const Export& next : given) {
        const auto known = std::find_if(exports.begin(), exports.end(), [&](auto& e) { return e.name == next.name; });
        if (known == exports.end()) {
            exports.push_back(next);
        } else if (next.value) {
            known->value = next.value;
        }
    }
    return exports;
}

}  // namespace

Launcher choose_launcher(const Options& options, const HostList& hosts) {
    const std::vector<Host> placed = hosts.place(options.pes.value_or(hosts.slots()));
    const auto remote = std::find_if(placed.begin(), placed.end(), [](auto& host) { return !is_this_host(host.name); });
    if (options.launcher == Launcher::local && remote != placed.end()) {
        throw Error("--launcher local cannot start PEs on " + remote->name, status_usage);
    }
    if (options.launcher != Launcher::automatic) return options.launcher;
    if (remote == placed.end()) return placed.empty() && allocation_is_ours() ? Launcher::srun : Launcher::local;
    if (!variable("SLURM_JOB_ID").empty() && find_launcher(Launcher::srun)) return Launcher::srun;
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
    const std::optional<int> wanted = options.pes || hosts.slots() == 0 ? options.pes : hosts.slots();
    const std::vector<Host> placed = hosts.place(wanted.value_or(0));
    const std::vector<Export> exports = exports_of(options);
    std::vector<Export> settings = exports;
    std::erase_if(settings, [](const Export& setting) { return !setting.value; });

    Handover handover{{}, {*file}};
    if (launcher == Launcher::srun) {
        // srun's --export cannot carry a value with a comma, which UCX_TLS has.
        handover.environment = settings;
        append(handover.command, srun_options(options, placed, wanted));
    } else {
        const int pes = wanted ? *wanted : std::max(1, static_cast<int>(usable_cores().size()));
        const bool bind = should_bind(options.binding, placed.empty() ? std::vector<Host>{{"", pes}} : placed);
        append(handover.command, launcher == Launcher::hydra ? hydra_options(settings, placed, pes, bind)
                                                             : mpirun_options(exports, placed, pes, bind));
    }
    // Looked for here, so that a missing program gets one message and not one from each PE.
    Words command = options.command;
    command[0] = find_program(command[0]);
    if (launcher != Launcher::srun && std::find(command.begin(), command.end(), ":") != command.end()) {
        throw Error(*file + " would take the argument ':' for the start of another program", status_usage);
    }
    append(handover.command, command);
    return handover;
}

}  // namespace quietus::oshrun
