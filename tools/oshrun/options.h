// oshrun's command line.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/oshrun/placement.h"

namespace quietus::oshrun {

enum class OutputTags { none, open_mpi, hydra };
enum class Launcher { automatic, local, srun, hydra, mpirun };

struct Export {
    std::string name;
    std::optional<std::string> value;  // without one, the variable is passed on as it is
};

struct Program {
    std::optional<int> pes;
    std::vector<Export> exports;  // for this program alone
    std::string directory;        // absolute, or empty for oshrun's own
    std::vector<std::string> command;
};

struct Options {
    bool help = false;
    bool version = false;
    bool show = false;
    std::vector<Program> programs;  // in the order of their PEs; of several, each has its count
    std::vector<Export> exports;
    Placement placement;
    OutputTags tags = OutputTags::none;
    Launcher launcher = Launcher::automatic;
    std::vector<std::string> host_lists;
    std::vector<std::string> host_files;
    std::optional<double> timeout;
    double grace = 30;  // seconds for a program that handles SIGTERM

    // Of all programs together.
    std::optional<int> pes() const;
};

// Takes the arguments after the program's name. Throws Error.
Options parse_options(const std::vector<std::string>& arguments);

extern const char* const usage;

// Each name once, with its last value.
std::vector<Export> last_of_each(const std::vector<Export>& given);

// `text` in quotes, shortened and with unprintable bytes escaped, so that a message stays one line.
std::string in_quotes(std::string_view text);

}  // namespace quietus::oshrun
