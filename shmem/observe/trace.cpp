#include "shmem/observe/trace.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <charconv>
#include <cstdint>
#include <cstring>
#include <ctime>

#include "common/settings/settings_values.h"

namespace quietus::trace {
namespace {

constexpr int format_version = 1;

constinit std::atomic<int> descriptor{-1};
constinit std::atomic<int> traced_pe{0};
constinit std::atomic<int> writers{0};
constinit std::atomic<bool> broken{false};

class Line {
public:
    Line& text(std::string_view text) {
        size_ += text.copy(buffer_.data() + size_, buffer_.size() - 1 - size_);
        return *this;
    }

    Line& number(uint64_t value, int base = 10, size_t width = 0) {
        std::array<char, 20> digits{};
        const std::string_view shown(digits.data(), std::to_chars(digits.begin(), digits.end(), value, base).ptr);
        for (size_t filled = shown.size(); filled < width; ++filled) text("0");
        return text(shown);
    }

    bool send(int to) {
        buffer_[size_] = '\n';
        std::string_view rest(buffer_.data(), size_ + 1);
        while (!rest.empty()) {  // only a full disk takes part of a line
            const ssize_t written = ::write(to, rest.data(), rest.size());
            if (written > 0) {
                rest.remove_prefix(static_cast<size_t>(written));
            } else if (written < 0 && errno == EAGAIN) {
                pollfd writable{to, POLLOUT, 0};
                poll(&writable, 1, -1);
            } else if (written == 0 || errno != EINTR) {
                return false;
            }
        }
        return true;
    }

private:
    std::array<char, 256> buffer_{};
    size_t size_ = 0;
};

Line line_for(const CallRecord& call) {
    timespec now{};
    clock_gettime(CLOCK_REALTIME, &now);  // the one clock by which the traces of several hosts can be merged
    Line line;
    line.number(now.tv_sec).text(".").number(now.tv_nsec, 10, 9);
    line.text(" pe=").number(traced_pe).text(" thread=").number(gettid()).text(" ").text(call.name);
    if (call.target >= 0) line.text(" target=").number(call.target);
    if (call.bytes != 0) line.text(" bytes=").number(call.bytes);
    if (call.address != nullptr) line.text(" address=0x").number(reinterpret_cast<uintptr_t>(call.address), 16);
    return line;
}

void give_up() {
    if (broken.exchange(true)) return;
    Line line;
    line.text("quietus: PE ").number(traced_pe).text(": warning: SHMEM_TRACE: the trace stops here: ");
    line.text(strerror(errno)).send(STDERR_FILENO);
}

}  // namespace

std::string open(const std::string& setting, int pe, Mode mode) {
    close();
    const std::optional<bool> on = parse_switch(setting);
    if (setting.empty() || !on.value_or(true)) return {};
    const bool first = mode == Mode::begin;
    const std::string path = on ? "standard error" : setting + "." + std::to_string(pe);
    const int flags = O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | (first ? O_TRUNC : 0);
    const int file = on ? fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 3) : ::open(path.c_str(), flags, 0666);

    const bool needs_header = first || (!on && file >= 0 && lseek(file, 0, SEEK_END) == 0);
    Line header;
    header.text("# quietus-trace version=").number(format_version).text(" pe=").number(pe);
    if (file < 0 || (needs_header && !header.send(file))) {
        const std::string cause = strerror(errno);
        if (file >= 0) ::close(file);
        return "SHMEM_TRACE: cannot write " + printable(path) + ": " + cause;
    }
    broken = false;
    traced_pe = pe;
    descriptor = file;
    return {};
}

bool is_open() { return descriptor >= 0; }

void write(const CallRecord& call) {
    const int programs_errno = errno;
    ++writers;
    const int file = descriptor;
    if (file >= 0 && !broken && !line_for(call).send(file)) give_up();
    --writers;
    errno = programs_errno;
}

void close() {
    const int file = descriptor.exchange(-1);
    // A thread in mid-write could hit whichever file gets the number next, and may never return: leave it open then.
    if (file >= 0 && writers == 0) ::close(file);
}

}  // namespace quietus::trace
