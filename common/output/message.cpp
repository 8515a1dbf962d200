#include "common/output/message.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstdarg>
#include <cstdio>

#include "common/launch/process_manager.h"

namespace quietus {
namespace {

constexpr size_t longest_line = 1024;

std::atomic<int> own_pe{-1};

[[gnu::format(printf, 2, 0)]] void write_line(const char* label, const char* format, va_list arguments) {
    std::array<char, longest_line> line{};
    size_t length = snprintf(line.data(), line.size(), "quietus: PE %d: %s", message_pe(), label);
    length += std::max(0, vsnprintf(line.data() + length, line.size() - length, format, arguments));
    length = std::min(length, line.size() - 1);
    line[length] = '\n';
    write_to_stderr({line.data(), length + 1});
}

}  // namespace

void set_message_pe(int pe) { own_pe = pe; }

int message_pe() { return own_pe >= 0 ? own_pe.load() : rank_from_environment(); }

void say(const char* format, ...) {
    va_list arguments;
    va_start(arguments, format);
    write_line("", format, arguments);
    va_end(arguments);
}

void warn(const char* format, ...) {
    va_list arguments;
    va_start(arguments, format);
    write_line("warning: ", format, arguments);
    va_end(arguments);
}

void write_to_stderr(std::string_view text) {
    while (!text.empty()) {
        const ssize_t written = write(STDERR_FILENO, text.data(), text.size());
        if (written < 0 && errno != EINTR) return;
        if (written > 0) text.remove_prefix(written);
    }
}

std::string formatted(const char* format, ...) {
    std::array<char, longest_line> text{};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text.data(), text.size(), format, arguments);
    va_end(arguments);
    return text.data();
}

std::string readable_size(size_t bytes) {
    constexpr std::array<const char*, 6> units = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    if (bytes < 1024) return formatted("%zu bytes", bytes);
    double value = static_cast<double>(bytes) / 1024;
    size_t unit = 0;
    for (; value >= 1024; unit++) value /= 1024;
    return formatted("%.4g %s", value, units[unit]);
}

std::string readable_pes(const std::vector<int>& pes) {
    constexpr int most_runs = 8;
    std::string text = pes.size() == 1 ? "PE " : "PEs ";
    size_t first = 0;
    for (int runs = 0; first < pes.size() && runs < most_runs; runs++) {
        size_t last = first;
        while (last + 1 < pes.size() && pes[last + 1] == pes[last] + 1) last++;
        text += formatted(runs == 0 ? "%d" : ", %d", pes[first]);
        if (last > first) text += formatted("-%d", pes[last]);
        first = last + 1;
    }
    if (first < pes.size()) text += formatted(" and %zu more", pes.size() - first);
    return text;
}

}  // namespace quietus
