// oshrun's command line.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace quietus::oshrun {

constexpr int max_pes = 1 << 24;

enum class Binding { automatic, core, none };
enum class Launcher { automatic, local, srun, hydra, mpirun };

struct Export {
    std::string name;
    std::optional<std::string> value;  // without one, the variable is passed on as it is
};

struct Options {
    bool help = false;
    bool version = false;
    bool show = false;
    std::optional<int> pes;
    std::vector<Export> exports;
    Binding binding = Binding::automatic;
    Launcher launcher = Launcher::automatic;
    std::vector<std::string> host_lists;
    std::vector<std::string> host_files;
    std::optional<double> timeout;
    std::vector<std::string> command;
};

// Takes the arguments after the program's name. Throws Error.
Options parse_options(const std::vector<std::string>& arguments);

extern const char* const usage;

// `text` in quotes, shortened and with unprintable bytes escaped, so that a message stays one line.
std::string in_quotes(std::string_view text);

}  // namespace quietus::oshrun
