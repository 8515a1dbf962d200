#include "tools/oshrun/options.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "common/launch/pmi_line.h"
#include "common/settings/settings_values.h"
#include "tools/oshrun/option.h"

namespace quietus::oshrun {

const char* const usage = R"(Usage: oshrun [OPTION]... PROGRAM [ARGUMENT]... [: -n N PROGRAM [ARGUMENT]...]...
Runs an OpenSHMEM program, or several as one job, on several PEs.

  -n, -np N              the number of PEs (default: one for each core, or each slot of the hosts)
  -x NAME[=VALUE]        set a variable for the PEs; the whole environment is passed on anyway
  -genv NAME VALUE       the same; -env sets one for a single program
  -wdir DIRECTORY        start the PEs in this directory
  --tag-output           begin each line of output with the number of its PE

  -c N                   the cores of each PE (default: OMP_NUM_THREADS, or 1)
  --bind-to OBJECT       hwthread, core, l3cache, numa, socket or none (default: core, if all fit)
  --map-by OBJECT[:PE=N] deal the PEs out to these objects or to each node; also ppr:N:OBJECT
  --report-bindings      print the CPUs of each PE

  -H, --host LIST        run on these hosts: HOST[:SLOTS],...
  -f, --hostfile FILE    the same from a file with lines HOST, HOST:SLOTS or HOST slots=SLOTS
  -ppn N                 the number of PEs on each host
  --launcher NAME        who starts the PEs: local, srun, hydra or mpirun (default: local for this
                         host, srun in a Slurm allocation, otherwise the first that is installed)
  --show                 print how the job would be started, and start nothing

  --timeout TIME         after TIME (90, 1.5s, 10m, 2h), say where every PE is, send SIGTERM and end with 124
  --grace TIME           how long a program that handles SIGTERM has to save its state (default: 30s)
  --profile FILE.html    write a profile of the run
  --timeline FILE.json   write every PE's calls and regions, for Perfetto
  -h, --help             print this text
  -V, --version          print the version

Send SIGUSR1 to a running oshrun to see where every PE is. More in oshrun(1).
)";

namespace {

Export named(Option& option, std::string name, const char* forms) {
    const auto fits = [](unsigned char c) { return isalnum(c) != 0 || c == '_'; };
    if (name.empty() || !std::ranges::all_of(name, fits)) option.expected(forms);
    return {std::move(name), std::nullopt};
}

// Hydra's options take the value as a second word, too.
Export read_export(Option& option) {
    const bool needs_value = !option.is({"x"});
    const std::string& text = option.value();
    const size_t equals = text.find('=');
    Export variable = named(option, text.substr(0, equals), needs_value ? "NAME VALUE" : "NAME or NAME=VALUE");
    if (equals != std::string::npos) {
        variable.value = text.substr(equals + 1);
    } else if (needs_value) {
        variable.value = option.second_value();
    }
    return variable;
}

Launcher read_launcher(Option& option) {
    if (is_word(option.value(), "local")) return Launcher::local;
    if (is_word(option.value(), "srun")) return Launcher::srun;
    if (is_word(option.value(), "hydra")) return Launcher::hydra;
    if (is_word(option.value(), "mpirun")) return Launcher::mpirun;
    option.expected("local, srun, hydra or mpirun");
}

// Nothing for 0, which means no limit.
std::optional<double> read_seconds(Option& option) {
    const std::optional<double> seconds = parse_seconds(unquoted(option.value()));
    if (!seconds) option.expected("a time such as 90, 1.5s, 10m or 2h");
    return *seconds > 0 ? seconds : std::nullopt;
}

// Without the suffix, `--profile ./program argument` would write over the program. The path is made absolute, since
// the PE may have changed its directory by the time it writes the file.
std::string read_output_file(Option& option, const std::string& suffix) {
    const std::string path(unquoted(option.value()));
    if (!path.ends_with(suffix)) option.expected("a file name that ends in " + suffix);
    return absolute(path);
}

// False if the option is about the whole job.
bool apply_to_program(Option& option, Options& options) {
    Program& program = options.programs.back();
    if (option.is({"n", "np"})) {
        program.pes = option.count("PEs");
    } else if (option.is({"env"}) || (option.is({"x"}) && options.programs.size() > 1)) {
        program.exports.push_back(read_export(option));
    } else if (option.is({"wdir", "wd"})) {
        program.directory = absolute(option.value());
    } else {
        return false;
    }
    return true;
}

void apply_to_job(Option& option, Options& options) {
    if (option.is({"x", "genv"})) {
        options.exports.push_back(read_export(option));
    } else if (option.is({"H", "host", "hosts"})) {
        options.host_lists.push_back(option.value());
    } else if (option.is({"f", "hostfile", "machinefile"})) {
        options.host_files.push_back(option.value());
    } else if (option.is({"launcher"})) {
        options.launcher = read_launcher(option);
    } else if (option.is({"timeout"})) {
        options.timeout = read_seconds(option);
    } else if (option.is({"grace"})) {
        options.grace = read_seconds(option).value_or(0);
    } else if (option.is({"profile"})) {
        options.exports.push_back({"SHMEM_PROFILE", read_output_file(option, ".html")});
    } else if (option.is({"timeline"})) {
        options.exports.push_back({"SHMEM_TIMELINE", read_output_file(option, ".json")});
    } else if (option.is_flag({"tag-output"})) {
        options.tags = OutputTags::open_mpi;
    } else if (option.is_flag({"prepend-rank", "l"})) {
        options.tags = OutputTags::hydra;
    } else if (option.is_flag({"show"})) {
        options.show = true;
    } else if (option.is_flag({"h", "help"})) {
        options.help = true;
    } else if (option.is_flag({"V", "version"})) {
        options.version = true;
    } else if (!option.is_flag({"oversubscribe", "allow-run-as-root", "genvall"})) {  // the default here
        option.unknown();
    }
}

// A colon is an ordinary argument, as in `cut -d : -f 2`, unless options with a count of PEs follow it.
bool begins_another_program(const std::vector<std::string>& arguments, size_t colon) {
    if (arguments[colon] != ":" || colon + 1 == arguments.size() || !arguments[colon + 1].starts_with('-'))
        return false;
    for (size_t word = colon + 1; word + 1 < arguments.size() && arguments[word] != ":"; word++) {
        size_t next = word;
        if (!arguments[word].starts_with('-')) continue;
        Option option(arguments, next);
        if (option.is({"n", "np"}) && isdigit(static_cast<unsigned char>(option.value()[0])) != 0) return true;
    }
    return false;
}

// Reads options and a command, up to and including the colon after them. True if there was one.
bool read_program(const std::vector<std::string>& arguments, size_t& next, Options& options) {
    const bool is_first = options.programs.empty();
    options.programs.push_back({std::nullopt, {}, is_first ? "" : options.programs.front().directory, {}});
    bool takes_the_rest = false;
    while (!takes_the_rest && next < arguments.size() && arguments[next].starts_with('-')) {
        takes_the_rest = arguments[next] == "--";
        Option option(arguments, next);
        if (takes_the_rest || apply_to_program(option, options)) continue;
        if (!is_first && !option.is({"genv"})) {
            refuse(in_quotes(option.name()) +
                   " cannot follow ':'; options for the whole job go before the first program");
        }
        if (!apply_to_placement(option, options.placement)) apply_to_job(option, options);
    }
    for (; next < arguments.size(); next++) {
        if (!takes_the_rest && begins_another_program(arguments, next)) {
            next++;
            return true;
        }
        options.programs.back().command.push_back(arguments[next]);
    }
    return false;
}

// OMP_NUM_THREADS may be a list, whose first number is for the outermost level.
int threads_asked_for(const Options& options) {
    constexpr const char* name = "OMP_NUM_THREADS";
    const char* inherited = getenv(name);
    int most = 1;
    for (const Program& program : options.programs) {
        std::string value = inherited != nullptr ? inherited : "";
        for (const auto* exports : {&options.exports, &program.exports}) {
            for (const Export& variable : *exports) {
                if (variable.name == name) value = variable.value.value_or(value);
            }
        }
        const std::string_view list = unquoted(value);
        most = std::max(most, parse_integer(list.substr(0, list.find(',')), 1, max_pes).value_or(1));
    }
    return most;
}

}  // namespace

int Option::count(const char* noun) {
    const std::optional<int> number = parse_integer(value(), 1, max_pes);
    if (!number) expected(std::string("a number of ") + noun + " from 1 to " + std::to_string(max_pes));
    return *number;
}

std::optional<int> Options::pes() const {
    int total = 0;
    for (const Program& program : programs) {
        if (!program.pes) return std::nullopt;
        total += *program.pes;
        if (total > max_pes) refuse("more than " + std::to_string(max_pes) + " PEs in all");
    }
    return total;
}

Options parse_options(const std::vector<std::string>& arguments) {
    Options options;
    for (size_t next = 0; read_program(arguments, next, options);) continue;
    if (options.help || options.version) return options;
    for (const Program& program : options.programs) {
        if (program.command.empty()) refuse("no program to run; see oshrun --help");
    }
    if (options.programs.size() > 1 && !options.pes()) refuse("each of several programs needs its own -n");
    options.placement.threads = threads_asked_for(options);
    return options;
}

std::vector<Export> last_of_each(const std::vector<Export>& given) {
    std::vector<Export> exports;
    for (const Export& next : given) {
        const auto known = std::ranges::find(exports, next.name, &Export::name);
        if (known == exports.end()) {
            exports.push_back(next);
        } else if (next.value) {
            known->value = next.value;
        }
    }
    return exports;
}

std::string in_quotes(std::string_view text) {
    constexpr size_t longest = 200;
    std::string shown = "'";
    for (const char c : text.substr(0, longest)) {
        shown += iscntrl(static_cast<unsigned char>(c)) != 0 ? "\\x" + pmi::to_hex({&c, 1}) : std::string(1, c);
    }
    return shown + (text.size() > longest ? "...'" : "'");
}

}  // namespace quietus::oshrun
