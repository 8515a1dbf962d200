#include "shmem/observe/profile_report.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>

#include "common/output/message.h"
#include "common/settings/settings_values.h"
#include "common/system/descriptor.h"
#include "shmem/observe/timeline_json.h"

namespace quietus::profile {
namespace {

// The build makes this from the files in page/.
constexpr std::string_view page_template =
#include "shmem/observe/profile_page.inc"
    ;
constexpr std::string_view data_marker = "@PROFILE@";

constinit std::array<char, PATH_MAX> first_directory{};
constinit std::mutex writing;  // a job may finalize just as it times out

struct File {
    enum Content { data, page, timeline } content;
    std::string path;

    const char* setting() const { return content == timeline ? "SHMEM_TIMELINE" : "SHMEM_PROFILE"; }
};

std::string anchored(const std::string& path) {
    return path.starts_with('/') || first_directory[0] == '\0' ? path : first_directory.data() + ("/" + path);
}

std::vector<File> files_for(const Settings& settings) {
    std::vector<File> files;
    if (!settings.profile.empty()) {
        const std::string path = anchored(settings.profile);
        const std::string stem = path.substr(0, path.rfind('.'));
        const bool names_data = path.ends_with(".json");
        files.push_back({File::page, names_data ? stem + ".html" : path});
        files.push_back({File::data, (names_data || path.ends_with(".html") ? stem : path) + ".json"});
    }
    if (!settings.timeline.empty()) files.push_back({File::timeline, anchored(settings.timeline)});
    return files;
}

std::string cannot_write(const File& file) {
    const std::string cause = strerror(errno);
    return formatted("%s: cannot write %s: %s", file.setting(), printable(file.path).c_str(), cause.c_str());
}

// The check creates files that are not there yet, so that two names for one file can be recognized.
class Probes {
public:
    Probes() = default;
    Probes(const Probes&) = delete;
    ~Probes() {
        for (const std::string& path : created_) unlink(path.c_str());
    }

    std::string check(const File& file) {
        constexpr int flags = O_WRONLY | O_CLOEXEC | O_NONBLOCK | O_CREAT;
        Descriptor opened(open(file.path.c_str(), flags | O_EXCL, 0666));
        if (opened) {
            created_.push_back(file.path);
        } else if (errno == EEXIST) {
            opened = Descriptor(open(file.path.c_str(), flags, 0666));
        }
        struct stat status {};
        if (!opened || fstat(opened.get(), &status) != 0) return cannot_write(file);
        const std::pair identity(status.st_dev, status.st_ino);
        if (file.content == File::timeline && S_ISREG(status.st_mode) && std::ranges::count(seen_, identity) != 0) {
            return "SHMEM_TIMELINE: the profile is written to " + printable(file.path) + " too; choose another name";
        }
        seen_.push_back(identity);
        return {};
    }

private:
    std::vector<std::string> created_;
    std::vector<std::pair<dev_t, ino_t>> seen_;
};

void write_file(const File& file, const std::string& text) {
    FILE* stream = fopen(file.path.c_str(), "we");
    const bool written = stream != nullptr && fwrite(text.data(), 1, text.size(), stream) == text.size();
    if (stream == nullptr || fclose(stream) != 0 || !written) warn("%s", cannot_write(file).c_str());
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

std::vector<PeProfile> decode_all(int npes, const std::vector<std::string>& snapshots) {
    std::vector<PeProfile> pes(npes);
    for (int pe = 0; pe < npes; pe++) pes[pe].pe = pe;
    for (const std::string& bytes : snapshots) {
        std::optional<PeProfile> profile = decode(bytes);
        if (profile && profile->pe < pes.size()) pes[profile->pe] = std::move(*profile);
    }
    return pes;
}

}  // namespace

std::string check_files(const Settings& settings) {
    if (first_directory[0] == '\0' && getcwd(first_directory.data(), first_directory.size()) == nullptr) {
        first_directory[0] = '\0';
    }
    Probes probes;
    for (const File& file : files_for(settings)) {
        if (std::string error = probes.check(file); !error.empty()) return error;
    }
    return {};
}

void write_files(const Settings& settings, int npes, const std::vector<std::string>& snapshots, Ending ending) {
    if (settings.profile.empty() && settings.timeline.empty()) return;
    const std::lock_guard guard(writing);
    const JobProfile job(decode_all(npes, snapshots));
    const std::string data = settings.profile.empty() ? "" : profile_json(job, command_line(), ending);
    std::string page(page_template);
    page.replace(page.find(data_marker), data_marker.size(), data);
    for (const File& file : files_for(settings)) {
        write_file(file, file.content == File::timeline ? timeline_json(job)
                         : file.content == File::page   ? page
                                                        : data);
    }
}

}  // namespace quietus::profile
