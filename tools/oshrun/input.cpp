#include "tools/oshrun/input.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include <system_error>
#include <thread>

namespace quietus::oshrun {
namespace {

void copy_all(Descriptor from, Descriptor to) {
    std::array<char, 65536> buffer;
    for (pollfd source{from.get(), POLLIN, 0};;) {
        poll(&source, 1, -1);  // another process may have made it non-blocking
        const ssize_t count = read(from.get(), buffer.data(), buffer.size());
        if (count < 0 && (errno == EAGAIN || errno == EINTR)) continue;
        if (count <= 0) return;
        for (ssize_t done = 0, written = 0; done < count; done += written) {
            written = TEMP_FAILURE_RETRY(write(to.get(), buffer.data() + done, static_cast<size_t>(count - done)));
            if (written < 0) return;
        }
    }
}

}  // namespace

bool has_input_to_carry() {
    struct stat input {};
    return fstat(STDIN_FILENO, &input) == 0 && !S_ISCHR(input.st_mode);
}

void give_up_input() { dup2(Descriptor(open("/dev/null", O_RDONLY | O_CLOEXEC)).get(), STDIN_FILENO); }

void carry_input(Descriptor from, Descriptor to) {
    try {
        std::thread(copy_all, std::move(from), std::move(to)).detach();
    } catch (const std::system_error& error) {
        throw Error("cannot start a thread: " + error.code().message());
    }
}

}  // namespace quietus::oshrun
