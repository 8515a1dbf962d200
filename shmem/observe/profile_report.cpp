#include "shmem/observe/profile_report.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "common/settings_values.h"

namespace quietus::profile {
namespace {

// The build makes this from the files in page/.
constexpr std::string_view page_template =
#include "shmem/observe/profile_page.inc"
    ;
constexpr std::string_view data_marker = "@PROFILE@";

struct Files {
    std::string page;
    std::string json;
};

Files files_for(const std::string& path) {
    const std::string stem = path.substr(0, path.rfind('.'));
    if (path.ends_with(".json")) return {stem + ".html", path};
    return {path, (path.ends_with(".html") ? stem : path) + ".json"};
}

std::string cannot_write(const std::string& path) {
    const std::string cause = strerror(errno);
    return "SHMEM_PROFILE: cannot write " + printable(path) + ": " + cause;
}

std::string check_file(const std::string& path) {
    constexpr int flags = O_WRONLY | O_CLOEXEC | O_NONBLOCK;
    int file = open(path.c_str(), flags | O_CREAT | O_EXCL, 0666);
    if (file >= 0) {
        unlink(path.c_str());
    } else if (errno == EEXIST) {
        file = open(path.c_str(), flags | O_CREAT, 0666);
    }
    if (file < 0) return cannot_write(path);
    close(file);
    return {};
}

std::string write_file(const std::string& path, const std::string& text) {
    FILE* file = fopen(path.c_str(), "we");
    if (file == nullptr) return cannot_write(path);
    const bool written = fwrite(text.data(), 1, text.size(), file) == text.size();
    return fclose(file) == 0 && written ? "" : cannot_write(path);
}

std::vector<std::string> command_line() {
    std::vector<std::string> words;
    FILE* file = fopen("/proc/self/cmdline", "re");
    if (file == nullptr) return words;
    char* word = nullptr;
    size_t capacity = 0;
    while (getdelim(&word, &capacity, '\0', file) > 0) words.emplace_back(word);
    free(word);
    fclose(file);
    return words;
}

}  // namespace

std::string check_files(const std::string& path) {
    const Files files = files_for(path);
    const std::string error = check_file(files.page);
    return error.empty() ? check_file(files.json) : error;
}

std::string write_files(const std::string& path, const std::vector<PeProfile>& pes) {
    const Files files = files_for(path);
    const std::string json = to_json(command_line(), pes);
    std::string page(page_template);
    page.replace(page.find(data_marker), data_marker.size(), json);
    const std::string json_error = write_file(files.json, json);
    const std::string page_error = write_file(files.page, page);
    return page_error.empty() ? json_error : page_error;
}

}  // namespace quietus::profile
