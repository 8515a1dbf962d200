#include "tools/oshrun/launcher_commands.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "common/system/resources.h"
#include "tools/oshrun/program.h"
#include "tools/oshrun/slurm.h"

namespace quietus::oshrun {
namespace {

using Words = std::vector<std::string>;

void append(Words& words, const Words& more) { words.insert(words.end(), more.begin(), more.end()); }

// Hydra and Open MPI agree on these. Open MPI 5 still takes `socket`.
std::string name_of(Level level) {
    return std::array{"hwthread", "core", "l3cache", "numa", "socket", "none"}[static_cast<size_t>(level)];
}

std::string with_counts(const std::vector<Host>& hosts) {
    std::string list;
    for (const Host& host : hosts) {
        if (host.name.find(':') != std::string::npos) {
            throw Error("launchers cannot take the IPv6 address " + host.name + ": use a name", status_usage);
        }
        list += (list.empty() ? "" : ",") + host.name + ':' + std::to_string(host.slots);
    }
    return list;
}

std::vector<Export> with_values(std::vector<Export> exports) {
    std::erase_if(exports, [](const Export& variable) { return !variable.value; });
    return exports;
}

std::string assignment(const Export& variable) { return variable.name + '=' + variable.value.value_or(""); }

Words srun_placement(const RemoteJob& job) {
    const Placement& placement = job.placement;
    const long cpus = slurm::allocated_cpus();
    const bool crowded = job.pes && cpus > 0 && *job.pes > cpus;
    const long tasks = job.pes.value_or(slurm::allocated_tasks());
    Words words;
    if (crowded) words.emplace_back("--overcommit");
    if (placement.cores_per_pe || (placement.threads > 1 && tasks > 0 && tasks * placement.threads <= cpus)) {
        words.push_back("--cpus-per-task=" + std::to_string(placement.width()));
    }
    if (placement.binding() == Level::l3cache) throw Error("srun cannot bind to l3cache: use numa", status_usage);
    constexpr std::array levels{"threads", "cores", "", "ldoms", "sockets", "none"};
    std::string binding = placement.report ? "verbose" : "";
    if (crowded || placement.bind_to || placement.map_by) {
        binding.append(binding.empty() ? "" : ",")
            .append(levels[static_cast<size_t>(crowded ? Level::host : placement.binding())]);
    }
    if (!binding.empty()) words.push_back("--cpu-bind=" + binding);
    if (placement.per_object && placement.map_by == Level::socket) {
        words.push_back("--ntasks-per-socket=" + std::to_string(*placement.per_object));
    }

    std::string nodes;
    for (const Host& host : job.hosts) {
        for (int i = 0; i < host.slots; i++) nodes += (nodes.empty() ? "" : ",") + host.name;
    }
    if (!nodes.empty()) {
        append(words, {"--distribution=arbitrary", "--nodelist=" + nodes});
        return words;
    }
    const int per_host = placement.per_host.value_or(1);
    if (placement.per_host) words.push_back("--ntasks-per-node=" + std::to_string(per_host));
    const int needed = job.pes ? (*job.pes + per_host - 1) / per_host : max_pes;
    if (needed < slurm::allocated_nodes())
        words.push_back("--nodes=" + std::to_string(needed));  // or srun warns of the rest
    if (placement.map_by == Level::host) {
        words.emplace_back("--distribution=cyclic");
    } else if (placement.map_by) {
        const bool in_turns = placement.map_by > Level::core && !placement.per_object;
        words.emplace_back(in_turns ? "--distribution=block:cyclic" : "--distribution=block:block");
    }
    return words;
}

// srun's own way to run several programs needs a file that outlives oshrun, so each task picks its program instead.
std::string choice_of_program(const std::vector<Program>& programs) {
    std::string script;
    int end = 0;
    for (const Program& program : programs) {
        end += program.pes.value_or(0);
        script += "if [ $SLURM_PROCID -lt " + std::to_string(end) + " ]; then ";
        if (!program.directory.empty()) script += "cd " + for_shell(program.directory) + " || exit; ";
        for (const Export& variable : with_values(program.exports))
            script += "export " + for_shell(assignment(variable)) + "; ";
        script += "exec";
        for (const std::string& word : program.command) script += ' ' + for_shell(word);
        script += "; fi; ";
    }
    return script;
}

// Hydra goes round its list, so hosts that take equal turns are named once.
std::vector<Host> one_round(std::vector<Host> hosts) {
    if (hosts.empty()) return hosts;
    const auto again = std::find(hosts.begin() + 1, hosts.end(), hosts.front());
    if (std::equal(again, hosts.end(), hosts.begin())) hosts.erase(again, hosts.end());
    return hosts;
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
Words mpirun_variables(std::vector<Export> exports, const std::vector<Export>& own) {
    exports.insert(exports.end(), own.begin(), own.end());
    exports = last_of_each(exports);
    Words words;
    for (char** entry = environ; *entry != nullptr; entry++) {
        const std::string name(*entry, strcspn(*entry, "="));
        const auto given = std::ranges::find(exports, name, &Export::name);
        if (given == exports.end() ? travels(name) : !given->value) append(words, {"-x", name});
    }
    for (const Export& variable : with_values(exports)) append(words, {"-x", assignment(variable)});
    return words;
}

// Open MPI takes a number of cores only with a binding to cores or hardware threads.
Words mpirun_placement(const Placement& placement) {
    const Level binding = placement.binding();
    const bool has_width = placement.width() > 1 && binding <= Level::core;
    std::string mapping = placement.map_by == Level::host ? "node" : name_of(placement.mapping());
    if (mapping == "core") mapping = placement.per_object ? mapping : "slot";
    if (placement.per_object) mapping = "ppr:" + std::to_string(*placement.per_object) + ':' + mapping;
    if (has_width) mapping += ":PE=" + std::to_string(placement.width());
    Words words{"--map-by", mapping, "--oversubscribe", "--bind-to",
                name_of(binding) + (binding == Level::host ? "" : ":overload-allowed")};
    if (has_width && binding == Level::hwthread) words.emplace_back("--use-hwthread-cpus");
    if (placement.report) words.emplace_back("--report-bindings");
    return words;
}

// Hydra and Open MPI differ only in how a program is given its own variables.
void append_programs(Words& words, const RemoteJob& job, const std::function<Words(const Program&)>& variables) {
    for (const Program& program : job.programs) {
        if (std::ranges::find(program.command, ":") != program.command.end()) {
            throw Error("the launcher would take the argument ':' for the start of another program", status_usage);
        }
        if (&program != &job.programs.front()) words.emplace_back(":");
        append(words, {"-n", std::to_string(program.pes.value_or(1))});
        if (!program.directory.empty()) append(words, {"-wdir", program.directory});
        append(words, variables(program));
        append(words, program.command);
    }
}

}  // namespace

Handover srun_command(const RemoteJob& job) {
    // Without --kill-on-bad-exit, srun lets the others wait for ever for a PE that was killed.
    Words words{"--mpi=" + slurm::mpi_type(), "--kill-on-bad-exit=1", "--export=ALL", "--input=0"};
    if (slurm::inside_step()) words.emplace_back("--overlap");
    if (job.pes) words.push_back("--ntasks=" + std::to_string(*job.pes));
    append(words, srun_placement(job));
    if (job.tags != OutputTags::none) words.emplace_back("--label");
    // srun's --export cannot carry a value with a comma, which UCX_TLS has.
    std::vector<Export> environment = with_values(job.exports);
    if (job.programs.size() > 1) {
        append(words, {"/bin/sh", "-c", choice_of_program(job.programs)});
    } else {
        const Program& program = job.programs.front();
        std::ranges::copy(with_values(program.exports), std::back_inserter(environment));
        if (!program.directory.empty()) words.push_back("--chdir=" + program.directory);
        append(words, program.command);
    }
    return {environment, words};
}

Handover hydra_command(const RemoteJob& job) {
    const Placement& placement = job.placement;
    const Level binding = placement.binding();
    const bool has_width = placement.width() > 1 && binding <= Level::core;
    Words words{"-bind-to", name_of(binding) + (has_width ? ':' + std::to_string(placement.width()) : "")};
    if (binding != Level::host && placement.mapping() != binding)
        append(words, {"-map-by", name_of(placement.mapping())});
    if (!job.hosts.empty()) {
        append(words, {"-hosts", with_counts(one_round(job.hosts))});
        // Hydra would tell the other hosts to call back to that name.
        const auto is_local_name = [](const Host& host) { return is_loopback_name(host.name); };
        if (std::ranges::any_of(job.hosts, is_local_name) && !std::ranges::all_of(job.hosts, is_local_name))
            append(words, {"-localhost", host_name()});
    } else if (placement.per_host) {
        append(words, {"-ppn", std::to_string(*placement.per_host)});
    }
    if (job.tags != OutputTags::none) words.emplace_back("-prepend-rank");
    for (const Export& variable : with_values(job.exports))
        append(words, {"-genv", variable.name, variable.value.value_or("")});
    append_programs(words, job, [](const Program& program) {
        Words own;
        for (const Export& variable : with_values(program.exports))
            append(own, {"-env", variable.name, variable.value.value_or("")});
        return own;
    });
    Handover handover{{}, words};
    if (placement.report) handover.environment.push_back({"HYDRA_TOPO_DEBUG", "1"});
    return handover;
}

Handover mpirun_command(const RemoteJob& job) {
    Words words = mpirun_placement(job.placement);
    if (geteuid() == 0) words.emplace_back("--allow-run-as-root");
    if (job.tags != OutputTags::none) words.emplace_back("--tag-output");
    const std::vector<Host> hosts = each_once(job.hosts);
    if (hosts.empty() && job.placement.per_host) append(words, {"-npernode", std::to_string(*job.placement.per_host)});
    append_programs(words, job, [&](const Program& program) {
        Words own = mpirun_variables(job.exports, program.exports);
        if (!hosts.empty()) append(own, {"--host", with_counts(hosts)});
        return own;
    });
    return {{}, words};
}

}  // namespace quietus::oshrun
