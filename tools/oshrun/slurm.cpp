#include "tools/oshrun/slurm.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "common/launch/pmi_line.h"
#include "config.h"
#include "tools/oshrun/options.h"
#include "tools/oshrun/program.h"
#include "tools/oshrun/system.h"

namespace quietus::oshrun::slurm {
namespace {

constexpr bool speaks_pmix = HAVE_PMIX != 0;

// Adds up a list such as "16(x2),8".
long sum_over_nodes(const char* name) {
    long total = 0;
    const std::string list = ',' + std::string(variable(name));
    for (const char* comma = list.c_str(); comma != nullptr; comma = strchr(comma + 1, ',')) {
        char* end = nullptr;
        const long count = strtol(comma + 1, &end, 10);
        const long nodes = std::string_view(end).starts_with("(x") ? strtol(end + 2, nullptr, 10) : 1;
        total += std::clamp<long>(count, 0, max_pes) * std::clamp<long>(nodes, 0, max_pes);
    }
    return total;
}

std::string read_configuration() {
    const std::optional<std::string> scontrol = find_on_path("scontrol");
    // NOLINTNEXTLINE(cert-env33-c): the one word that is not ours is quoted
    FILE* output = scontrol ? popen((for_shell(*scontrol) + " show config 2>/dev/null").c_str(), "re") : nullptr;
    if (output == nullptr) return {};
    std::string text = "\n";
    for (std::array<char, 512> line{}; fgets(line.data(), line.size(), output) != nullptr;) text += line.data();
    pclose(output);
    return text;
}

std::string setting_of_site(const std::string& name) {
    static const std::string configuration = read_configuration();
    const size_t line = configuration.find('\n' + name + ' ');
    std::array<char, 64> value{};
    if (line != std::string::npos) sscanf(configuration.c_str() + line, "%*s = %63s", value.data());
    return value.data();
}

}  // namespace

bool inside_allocation() { return !variable("SLURM_JOB_ID").empty(); }

// The numbers of the batch step and of salloc's shell lie beyond an int.
bool inside_step() { return pmi::to_integer(variable("SLURM_STEP_ID")).value_or(-1) >= 0; }

// A task that srun started has been given its place already, unless it is an interactive shell.
bool allocation_is_ours() { return inside_allocation() && (!inside_step() || !variable("SLURM_PTY_PORT").empty()); }

long allocated_cpus() { return sum_over_nodes("SLURM_JOB_CPUS_PER_NODE"); }

int allocated_nodes() { return pmi::to_integer(variable("SLURM_JOB_NUM_NODES")).value_or(0); }

int allocated_tasks() { return pmi::to_integer(variable("SLURM_NTASKS")).value_or(0); }

int default_pes(const Placement& placement) {
    if (placement.per_object) return 0;
    long pes = allocated_tasks();
    if (placement.per_host) {
        pes = long{*placement.per_host} * allocated_nodes();
    } else if (pes == 0) {
        pes = std::min(sum_over_nodes("SLURM_TASKS_PER_NODE"), allocated_cpus() / placement.width());
    }
    return static_cast<int>(std::min<long>(pes, max_pes));
}

PortRange srun_ports() {
    const std::string range = setting_of_site("SrunPortRange");
    std::string_view rest = range;
    const uint16_t first = pmi::to_integer<uint16_t>(take_word(rest, '-')).value_or(0);
    return {first, pmi::to_integer<uint16_t>(rest).value_or(first)};
}

std::string mpi_type() {
    std::string type(variable("SLURM_MPI_TYPE"));
    if (type.empty()) type = setting_of_site("MpiDefault");
    return speaks_pmix && type.starts_with("pmix") ? type : "pmi2";
}

}  // namespace quietus::oshrun::slurm
