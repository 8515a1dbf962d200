// oshrun: runs a job on this host, or through a launcher that reaches others.
#include <fcntl.h>

#include <cstdio>
#include <cstdlib>

#include "common/system/process_limits.h"
#include "config.h"
#include "tools/oshrun/agent.h"
#include "tools/oshrun/allocation.h"
#include "tools/oshrun/cpu_claims.h"
#include "tools/oshrun/handover.h"
#include "tools/oshrun/job.h"
#include "tools/oshrun/program.h"

namespace quietus::oshrun {
namespace {

void say(const std::string& sentence) { fprintf(stderr, "oshrun: %s\n", sentence.c_str()); }

// If one of the three is closed, the next descriptor made would take its place.
void open_standard_descriptors() {
    for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        if (fcntl(fd, F_GETFD) < 0) checked(open("/dev/null", O_RDWR), "open /dev/null");
    }
}

std::string shell_line(const std::vector<Export>& environment, const std::vector<std::string>& command) {
    std::string line;
    for (const Export& variable : environment) {
        if (variable.value) line += variable.name + '=' + for_shell(*variable.value) + ' ';
    }
    for (const std::string& word : command) line += for_shell(word) + ' ';
    line.pop_back();
    return line;
}

int hand_over(std::span<char*> own_arguments, Launcher launcher, const Options& options, const HostList& hosts) {
    const Handover handover = prepare_handover(launcher, options, hosts);
    if (options.show) {
        puts(shell_line(handover.environment, handover.command).c_str());
        return 0;
    }
    return run_supervised(own_arguments, Orphans::leave,
                          [&](const SignalSetup& signals) { return Job(options, signals).run(handover); });
}

void require_directory(const std::string& directory) {
    if (directory.empty() || access((directory + "/.").c_str(), X_OK) == 0) return;
    throw Error("cannot start PEs in " + in_quotes(directory) + ": " + strerror(errno), status_usage);
}

void report_bindings(const JobPlan& plan, const Topology& cpus) {
    std::vector<std::string> lines(static_cast<size_t>(plan.pes), "not bound");
    for (size_t pe = 0; pe < plan.cpus.size(); pe++) lines[pe] = describe_binding(plan.cpus[pe], cpus);
    for (const std::string& line : group_alike(lines)) say(line);
}

JobPlan plan_job(const Options& options, const HostList& hosts, CpuClaims& claims) {
    const Placement& placement = options.placement;
    JobPlan plan{{}, options.pes().value_or(hosts.slots()), {}, options.tags};
    const bool may_bind = placement.binding() != Level::host;
    const Topology cpus = may_bind || plan.pes == 0 ? usable_cpus(placement.names_caches()) : Topology();
    if (plan.pes == 0) plan.pes = pes_for_host(placement, cpus);
    set_variables(options.exports);
    for (const Program& program : options.programs) {
        require_directory(program.directory);
        plan.programs.push_back(
            {program, find_program(program.command[0], program.directory), program.pes.value_or(plan.pes)});
    }

    Bindings bindings = place_pes(placement, plan.pes, cpus, claims.survey(cpus));
    claims.claim(bindings.occupied);
    plan.cpus = std::move(bindings.by_pe);
    if (placement.asks_for_binding() && plan.cpus.empty()) {
        say("warning: there are fewer cores than the PEs need, so the PEs are not bound");
    }
    if (placement.report) report_bindings(plan, cpus);
    return plan;
}

int run_here(std::span<char*> own_arguments, const Options& options, const HostList& hosts) {
    CpuClaims claims;
    const JobPlan plan = plan_job(options, hosts, claims);
    if (!options.show) {
        return run_supervised(own_arguments, Orphans::adopt,
                              [&](const SignalSetup& signals) { return Job(options, signals).run(plan); });
    }
    for (const PlannedProgram& program : plan.programs) {
        std::vector<Export> exports = options.exports;
        exports.insert(exports.end(), program.given.exports.begin(), program.given.exports.end());
        printf("%d on this host, %s: %s\n", program.pes, plan.cpus.empty() ? "not bound" : "bound to cores",
               shell_line(exports, program.given.command).c_str());
    }
    return 0;
}

int run(std::span<char*> own_arguments) {
    const std::vector<std::string> arguments(own_arguments.begin() + 1, own_arguments.end());
    open_standard_descriptors();
    make_room_for_threads();
    if (!arguments.empty() && arguments[0] == agent_option)
        return run_agent(own_arguments, {arguments.begin() + 1, arguments.end()});
    const Options options = parse_options(arguments);
    if (options.help || options.version) {
        fputs(options.help ? usage : "oshrun (Quietus) " PACKAGE_VERSION "\n", stdout);
        return 0;
    }
    HostList hosts;
    for (const std::string& list : options.host_lists) hosts.add_list(list);
    for (const std::string& file : options.host_files) hosts.add_file(file);
    if (hosts.slots() == 0 && options.launcher != Launcher::local) {
        hosts = allocated_hosts();
    }
    if (const Placement& placement = options.placement; placement.per_host) {
        hosts.give_each(*placement.per_host);
    } else if (placement.per_object && hosts.slots() > 0) {
        hosts.give_each(pes_for_host(placement, usable_cpus(placement.names_caches())));
    }
    const Launcher launcher = choose_launcher(options, hosts);
    if (launcher == Launcher::local) return run_here(own_arguments, options, hosts);
    return hand_over(own_arguments, launcher, options, hosts);
}

}  // namespace
}  // namespace quietus::oshrun

int main(int argc, char** argv) {
    using namespace quietus::oshrun;
    try {
        return run({argv, argv + argc});
    } catch (const Error& error) {
        say(error.what() + quietus::limit_behind(error.what()));
        return error.status;
    } catch (const std::exception& error) {
        say(error.what());
        return EXIT_FAILURE;
    }
}
