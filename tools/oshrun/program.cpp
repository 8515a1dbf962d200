#include "tools/oshrun/program.h"

#include <sys/stat.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>

namespace quietus::oshrun {
namespace {

// 0, or the errno that executing the file would give.
int obstacle_to_running(const std::string& file) {
    struct stat status {};
    if (stat(file.c_str(), &status) != 0) return errno;
    if (S_ISDIR(status.st_mode)) return EISDIR;
    return access(file.c_str(), X_OK) == 0 ? 0 : errno;
}

}  // namespace

std::optional<std::string> find_on_path(const std::string& name) {
    const char* variable = getenv("PATH");
    const std::string path = variable != nullptr ? variable : "/usr/bin:/bin";
    for (size_t start = 0; start <= path.size();) {
        const size_t end = std::min(path.find(':', start), path.size());
        const std::string file = (end > start ? path.substr(start, end - start) : ".") + '/' + name;
        if (obstacle_to_running(file) == 0) return file;
        start = end + 1;
    }
    return std::nullopt;
}

std::string find_program(const std::string& name, const std::string& directory) {
    const bool is_path = name.find('/') != std::string::npos;
    if (auto found = is_path ? std::nullopt : find_on_path(name)) return directory.empty() ? *found : absolute(*found);
    std::string file = is_path ? name : "./" + name;
    if (!directory.empty() && !file.starts_with('/')) {
        const std::string there = directory + '/' + name;
        file = obstacle_to_running(there) == 0 ? there : absolute(file);
    }
    const int obstacle = name.empty() ? ENOENT : obstacle_to_running(file);
    if (obstacle == 0) return file;
    if (obstacle != ENOENT) throw execution_error(name, obstacle);
    throw Error(
        "cannot run " + in_quotes(name) + (is_path ? ": no such file" : ": not found on PATH or in this directory"),
        status_not_found);
}

std::string for_shell(const std::string& word) {
    const auto is_plain = [](unsigned char c) { return isalnum(c) != 0 || strchr("%+,-./:=@_", c) != nullptr; };
    if (!word.empty() && std::all_of(word.begin(), word.end(), is_plain)) return word;
    std::string quoted = "'";
    for (const char c : word) quoted += c == '\'' ? "'\\''" : std::string(1, c);
    return quoted + '\'';
}

void set_variables(const std::vector<Export>& exports) {
    for (const Export& variable : exports) {
        if (variable.value) setenv(variable.name.c_str(), variable.value->c_str(), 1);
    }
}

void execute(const std::string& file, const std::vector<std::string>& arguments) {
    std::vector<char*> pointers;
    pointers.reserve(arguments.size() + 1);
    for (const std::string& argument : arguments) pointers.push_back(const_cast<char*>(argument.c_str()));
    pointers.push_back(nullptr);
    execv(file.c_str(), pointers.data());
}

Error execution_error(const std::string& file, int error_number) {
    const char* cause = error_number == ENOENT    ? "the interpreter that it names does not exist"
                        : error_number == ENOEXEC ? "it is neither a program for this machine nor a script with #!"
                                                  : strerror(error_number);
    return Error("cannot run " + in_quotes(file) + ": " + cause, status_cannot_run);
}

void exit_unable_to_run(const std::string& file, int control_channel) {
    const Error error = execution_error(file, errno);
    const std::string packet = std::string("cannot_run ") + error.what();
    send(control_channel, packet.data(), packet.size(), MSG_NOSIGNAL);
    _exit(error.status);
}

}  // namespace quietus::oshrun
