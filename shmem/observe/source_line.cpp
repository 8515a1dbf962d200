#include "shmem/observe/source_line.h"

#include <fcntl.h>
#include <link.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <charconv>
#include <cinttypes>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <vector>

#include "common/settings/settings_values.h"

namespace quietus {
namespace {

constexpr int patience_seconds = 10;

struct KnownPlace {
    const void* return_address;
    std::string place;
    const KnownPlace* next;
};

// Only ever grows, so that it needs no lock: a thread can be made to exit anywhere in here.
constinit std::atomic<const KnownPlace*> known_places{nullptr};
constinit std::atomic<bool> addr2line_hangs{false};

std::string hex(uintptr_t value) {
    std::array<char, 16> digits{};
    return "0x" + std::string(digits.data(), std::to_chars(digits.begin(), digits.end(), value, 16).ptr);
}

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

// The address as the file that holds it counts: unchanged in a program that is not position-independent.
uintptr_t address_in_file(uintptr_t address) {
    const auto subtract_bias = [](dl_phdr_info* object, size_t /*size*/, void* data) {
        uintptr_t& wanted = *static_cast<uintptr_t*>(data);
        for (int i = 0; i < object->dlpi_phnum; ++i) {
            const auto& segment = object->dlpi_phdr[i];
            if (segment.p_type == PT_LOAD && wanted - object->dlpi_addr - segment.p_vaddr < segment.p_memsz) {
                wanted -= object->dlpi_addr;
                return 1;
            }
        }
        return 0;
    };
    dl_iterate_phdr(subtract_bias, &address);
    return address;
}

// The loader's own names will not do: the program has none, and a library's may be relative to a former directory.
std::string file_mapped_at(uintptr_t address) {
    FILE* maps = fopen("/proc/self/maps", "re");
    if (maps == nullptr) return {};
    std::string path;
    char* line = nullptr;
    size_t capacity = 0;
    while (getline(&line, &capacity, maps) > 0) {
        char* rest = nullptr;
        const uintptr_t start = strtoumax(line, &rest, 16);
        if (address < start || address >= strtoumax(rest + 1, nullptr, 16)) continue;
        const std::string_view text = line;
        const size_t slash = text.find('/');
        if (slash != std::string_view::npos) path = text.substr(slash, text.size() - slash - 1);
        break;
    }
    free(line);
    fclose(maps);
    return path;
}

pid_t start_addr2line(std::vector<std::string> words, int output) {
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

    std::vector<char*> arguments(words.size() + 1);
    for (size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();
    std::array<char*, 1> environment{};  // no preloaded tool, no translation, no debuginfod
    pid_t child = -1;
    if (posix_spawnp(&child, arguments[0], &files, &attributes, arguments.data(), environment.data()) != 0) child = -1;
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return child;
}

time_t seconds_now() {
    timespec now{};
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec;
}

bool read_to_end(int input, std::string& text) {
    const time_t deadline = seconds_now() + patience_seconds;
    while (seconds_now() < deadline) {
        pollfd readable{input, POLLIN, 0};
        if (poll(&readable, 1, 500) <= 0) continue;
        std::array<char, 1024> chunk{};
        const ssize_t size = read(input, chunk.data(), chunk.size());
        if (size == 0) return true;
        if (size > 0) text.append(chunk.data(), static_cast<size_t>(size));
    }
    return false;
}

// Only the output counts, never the status: the program may ignore SIGCHLD, or reap the child in its handler.
std::string run_addr2line(std::vector<std::string> words) {
    std::array<int, 2> ends{};
    if (addr2line_hangs || pipe2(ends.data(), O_CLOEXEC) != 0) return {};
    const pid_t child = start_addr2line(std::move(words), ends[1]);
    close(ends[1]);
    std::string output;
    if (child > 0) {
        if (!read_to_end(ends[0], output)) {
            addr2line_hangs = true;
            if (waitpid(child, nullptr, WNOHANG) == 0) kill(child, SIGKILL);
        }
        while (waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
        }
    }
    close(ends[0]);
    return output;
}

std::string_view take_line(std::string_view& text) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    return line;
}

// After each address, addr2line gives a function and a line for each level of inlining, innermost first. Our headers'
// inline routines and C++ overloads are among those.
SourcePlace take_place(std::string_view& output, const CodeAddress& code) {
    SourcePlace place;
    take_line(output);
    while (!output.empty() && !output.starts_with("0x")) {
        const std::string_view function = take_line(output);
        std::string_view line = take_line(output);
        line = line.substr(0, line.rfind(" (discriminator "));
        if (place.line != 0 || line.find("/quietus-shmem/") != std::string_view::npos) continue;
        if (function != "??") place.function = function;
        const size_t colon = line.rfind(':');
        if (colon == std::string_view::npos || line.starts_with("??")) continue;
        place.line = parse_integer(line.substr(colon + 1), 1, INT32_MAX).value_or(0);
        if (place.line == 0) continue;
        place.file = line.substr(0, colon);
        place.brief = printable(base_name(line));
    }
    if (place.line == 0 && !code.file.empty()) place.brief = printable(base_name(code.file)) + "+" + hex(code.address);
    if (code.file.empty() && code.address != 0) place.brief = hex(code.address);
    return place;
}

std::string find_place(const void* return_address) {
    std::map<CodeAddress, SourcePlace> places{{code_address(return_address), {}}};
    look_up(places);
    return places.begin()->second.brief;
}

}  // namespace

CodeAddress code_address(const void* return_address) {
    const auto address = reinterpret_cast<uintptr_t>(return_address);
    const uintptr_t call = address - 1;  // the return address may belong to the next line
    std::string file = address == 0 ? "" : file_mapped_at(call);
    if (file.empty()) return {"", address};
    return {std::move(file), address_in_file(call)};
}

void look_up(std::map<CodeAddress, SourcePlace>& places) {
    constexpr size_t addresses_of_a_run = 4096;  // far below the limit on arguments
    for (auto first = places.begin(); first != places.end();) {
        const std::string& file = first->first.file;
        std::vector<std::string> words{"addr2line", "-afiC", "-e", file};
        auto end = first;
        for (; end != places.end() && end->first.file == file && words.size() < addresses_of_a_run; ++end) {
            words.push_back(hex(end->first.address));
        }
        const std::string output = file.empty() ? "" : run_addr2line(std::move(words));
        for (std::string_view rest = output; first != end; ++first) first->second = take_place(rest, first->first);
    }
}

std::string source_line(const void* return_address) {
    for (const KnownPlace* known = known_places; known != nullptr; known = known->next) {
        if (known->return_address == return_address) return known->place;
    }
    const int programs_errno = errno;
    auto* found = new KnownPlace{return_address, find_place(return_address), known_places};
    while (!known_places.compare_exchange_weak(found->next, found)) {
    }
    errno = programs_errno;
    return found->place;
}

}  // namespace quietus
