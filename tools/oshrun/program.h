// Finding and executing programs.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/oshrun/options.h"
#include "tools/oshrun/system.h"

namespace quietus::oshrun {

std::optional<std::string> find_on_path(const std::string& name);

// The file that the user means: a path, a name on PATH or, as with Open MPI, one in the current directory.
// If the PEs are to start in another `directory`, that is looked in first. Throws Error when nothing can be executed.
std::string find_program(const std::string& name, const std::string& directory);

// `word` as a shell must be given it.
std::string for_shell(const std::string& word);

void set_variables(const std::vector<Export>& exports);

// Returns only on failure, with errno set.
void execute(const std::string& file, const std::vector<std::string>& arguments);

// Why a file that was found could not be executed.
Error execution_error(const std::string& file, int error_number);
// For a PE that has just failed to execute `file`. It tells oshrun, so that all PEs together get one message.
[[noreturn]] void exit_unable_to_run(const std::string& file, int control_channel);

}  // namespace quietus::oshrun
