// oshrun: runs a job on this host, or hands it to a launcher that reaches others.
#include <fcntl.h>

#include <algorithm>
#include <cctype>
#include <cstdio>
#include <cstdlib>

#include "config.h"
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

void set_variables(const std::vector<Export>& exports) {
    for (const Export& variable : exports) {
        if (variable.value) setenv(variable.name.c_str(), variable.value->c_str(), 1);
    }
}

std::string for_shell(const std::string& word) {
    const auto is_plain = [](unsigned char c) { return isalnum(c) != 0 || strchr("%+,-./:=@_", c) != nullptr; };
    if (!word.empty() && std::all_of(word.begin(), word.end(), is_plain)) return word;
    std::string quoted = "'";
    for (const char c : word) quoted += c == '\'' ? "'\\''" : std::string(1, c);
    return quoted + '\'';
}

int show(const std::vector<Export>& environment, const std::vector<std::string>& command) {
    std::string line;
    for (const Export& variable : environment) {
        if (variable.value) line += variable.name + '=' + for_shell(*variable.value) + ' ';
    }
    for (const std::string& word : command) line += for_shell(word) + ' ';
    line.pop_back();
    puts(line.c_str());
    return 0;
}

int hand_over(Launcher launcher, const Options& options, const HostList& hosts) {
    const Handover handover = prepare_handover(launcher, options, hosts);
    if (options.show) return show(handover.environment, handover.command);
    set_variables(handover.environment);
    execute(handover.command[0], handover.command);
    throw execution_error(handover.command[0], errno);
}

JobPlan plan_job(const Options& options, const HostList& hosts) {
    JobPlan plan{"", options.command, options.pes.value_or(hosts.slots()), {}, options.timeout};
    const bool may_bind = options.binding != Binding::none && plan.pes <= sysconf(_SC_NPROCESSORS_ONLN);
    if (may_bind || plan.pes == 0) plan.cores = usable_cores();
    if (plan.pes == 0) plan.pes = std::max(1, static_cast<int>(plan.cores.size()));
    if (!may_bind || plan.cores.size() < static_cast<size_t>(plan.pes)) plan.cores.clear();
    set_variables(options.exports);
    plan.file = find_program(options.command[0]);
    if (options.binding == Binding::core && plan.cores.empty()) {
        say("warning: there are fewer cores than PEs, so the PEs are not bound");
    }
    return plan;
}

int run_here(const Options& options, const HostList& hosts) {
    const JobPlan plan = plan_job(options, hosts);
    if (options.show) {
        printf("%d on this host, %s: ", plan.pes, plan.cores.empty() ? "not bound" : "bound to cores");
        return show(options.exports, plan.command);
    }
    return run_supervised([&](const SignalSetup& signals) { return Job(plan, signals).run(); });
}

int run(const std::vector<std::string>& arguments) {
    open_standard_descriptors();
    const Options options = parse_options(arguments);
    if (options.help || options.version) {
        fputs(options.help ? usage : "oshrun (Quietus) " PACKAGE_VERSION "\n", stdout);
        return 0;
    }
    HostList hosts;
    for (const std::string& list : options.host_lists) hosts.add_list(list);
    for (const std::string& file : options.host_files) hosts.add_file(file);
    const Launcher launcher = choose_launcher(options, hosts);
    return launcher == Launcher::local ? run_here(options, hosts) : hand_over(launcher, options, hosts);
}

}  // namespace
}  // namespace quietus::oshrun

int main(int argc, char** argv) {
    using namespace quietus::oshrun;
    try {
        return run({argv + 1, argv + argc});
    } catch (const Error& error) {
        say(error.what());
        return error.status;
    } catch (const std::exception& error) {
        say(error.what());
        return EXIT_FAILURE;
    }
}
