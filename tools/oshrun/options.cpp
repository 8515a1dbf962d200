#include "tools/oshrun/options.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "common/launch/pmi_line.h"
#include "tools/oshrun/system.h"

namespace quietus::oshrun {

const char* const usage = R"(Usage: oshrun [OPTION]... PROGRAM [ARGUMENT]...
Runs an OpenSHMEM program on several PEs.

  -n, -np N              the number of PEs (default: one for each core, or each slot of the hosts)
  -x NAME[=VALUE]        set a variable for the PEs; the whole environment is passed on anyway
  --bind-to core|none    bind each PE to a core (default: when there are cores enough)
  -H, --host LIST        run on these hosts: HOST[:SLOTS],...
  -f, --hostfile FILE    the same from a file with lines HOST, HOST:SLOTS or HOST slots=SLOTS
  --launcher NAME        who starts the PEs: local, srun, hydra or mpirun (default: local for this
                         host, srun in a Slurm allocation, otherwise the first that is installed)
  --show                 print how the job would be started, and start nothing
  --timeout TIME         after TIME (90, 1.5s, 10m, 2h), say where every PE is and end with status 124
  --profile FILE.html    write a profile of the run
  -h, --help             print this text
  -V, --version          print the version

Send SIGUSR1 to a running oshrun to see where every PE is. More in oshrun(1).
)";

namespace {

[[noreturn]] void refuse(const std::string& sentence) { throw Error(sentence, status_usage); }

// One option on the command line. A long name takes one dash or two, and its value follows after = or a space.
class Option {
public:
    Option(const std::vector<std::string>& arguments, size_t& next) : arguments_(arguments), next_(next) {
        const std::string& word = arguments[next++];
        const bool attached = word.size() > 2 && word[1] == 'n' && isdigit(static_cast<unsigned char>(word[2])) != 0;
        const size_t end = attached ? 2 : word.find('=');
        written_ = word.substr(0, end);
        if (end != std::string::npos) value_ = word.substr(attached ? end : end + 1);
    }

    bool is(std::initializer_list<std::string_view> names) const {
        const auto name = std::string_view(written_).substr(written_.starts_with("--") ? 2 : 1);
        return std::find(names.begin(), names.end(), name) != names.end();
    }
    bool is_flag(std::initializer_list<std::string_view> names) const {
        if (is(names) && value_) refuse(written_ + " takes no value");
        return is(names);
    }
    const std::string& value() {
        if (!value_ && next_ < arguments_.size()) value_ = arguments_[next_++];
        if (!value_ || value_->empty()) refuse(written_ + " needs a value");
        return *value_;
    }
    [[noreturn]] void expected(const std::string& what) {
        refuse(written_ + " takes " + what + ", not " + in_quotes(value()));
    }
    [[noreturn]] void unknown() const { refuse("unknown option " + in_quotes(written_) + "; see oshrun --help"); }

private:
    const std::vector<std::string>& arguments_;
    size_t& next_;
    std::string written_;
    std::optional<std::string> value_;
};

int read_count(Option& option) {
    const int count = pmi::to_integer(option.value()).value_or(0);
    if (count < 1 || count > max_pes) option.expected("a number of PEs from 1 to " + std::to_string(max_pes));
    return count;
}

Export read_export(Option& option) {
    const std::string& text = option.value();
    const size_t equals = text.find('=');
    Export variable{text.substr(0, equals), std::nullopt};
    const auto fits = [](unsigned char c) { return isalnum(c) != 0 || c == '_'; };
    if (variable.name.empty() || !std::all_of(variable.name.begin(), variable.name.end(), fits)) {
        option.expected("NAME or NAME=VALUE");
    }
    if (equals != std::string::npos) variable.value = text.substr(equals + 1);
    return variable;
}

Binding read_binding(Option& option) {
    if (option.value() == "core") return Binding::core;
    if (option.value() == "none") return Binding::none;
    option.expected("core or none");
}

Launcher read_launcher(Option& option) {
    if (option.value() == "local") return Launcher::local;
    if (option.value() == "srun") return Launcher::srun;
    if (option.value() == "hydra") return Launcher::hydra;
    if (option.value() == "mpirun") return Launcher::mpirun;
    option.expected("local, srun, hydra or mpirun");
}

// Nothing for 0, which means no limit.
std::optional<double> read_seconds(Option& option) {
    constexpr double longest = 1e9;
    const char* text = option.value().c_str();
    char* end = nullptr;
    const double number = strtod(text, &end);
    const std::string_view unit = end;
    const double scale = unit.empty() || unit == "s" ? 1 : unit == "m" ? 60 : unit == "h" ? 3600 : 0;
    if (end == text || scale == 0 || !(number >= 0 && number * scale <= longest)) {
        option.expected("a time such as 90, 1.5s, 10m or 2h");
    }
    return number > 0 ? std::optional(number * scale) : std::nullopt;
}

// The PE may have changed its directory by the time it writes the file.
std::string absolute(const std::string& path) {
    const std::unique_ptr<char, decltype(&free)> directory(getcwd(nullptr, 0), free);
    return path.starts_with('/') || !directory ? path : std::string(directory.get()) + '/' + path;
}

void apply(Option option, Options& options) {
    if (option.is({"n", "np"})) {
        options.pes = read_count(option);
    } else if (option.is({"x"})) {
        options.exports.push_back(read_export(option));
    } else if (option.is({"bind-to"})) {
        options.binding = read_binding(option);
    } else if (option.is({"H", "host", "hosts"})) {
        options.host_lists.push_back(option.value());
    } else if (option.is({"f", "hostfile", "machinefile"})) {
        options.host_files.push_back(option.value());
    } else if (option.is({"launcher"})) {
        options.launcher = read_launcher(option);
    } else if (option.is({"timeout"})) {
        options.timeout = read_seconds(option);
    } else if (option.is({"profile"})) {
        // Otherwise `--profile ./program argument` would write over the program.
        if (!option.value().ends_with(".html")) option.expected("a file name that ends in .html");
        options.exports.push_back({"SHMEM_PROFILE", absolute(option.value())});
    } else if (option.is_flag({"show"})) {
        options.show = true;
    } else if (option.is_flag({"h", "help"})) {
        options.help = true;
    } else if (option.is_flag({"V", "version"})) {
        options.version = true;
    } else if (!option.is_flag({"oversubscribe", "allow-run-as-root"})) {  // Open MPI's, for what is the default here
        option.unknown();
    }
}

}  // namespace

Options parse_options(const std::vector<std::string>& arguments) {
    Options options;
    size_t next = 0;
    while (next < arguments.size() && arguments[next].starts_with('-')) {
        if (arguments[next] == "--") {
            next++;
            break;
        }
        apply(Option(arguments, next), options);
    }
    options.command.assign(arguments.begin() + static_cast<ptrdiff_t>(next), arguments.end());
    if (options.command.empty() && !options.help && !options.version) refuse("no program to run; see oshrun --help");
    return options;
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
