#include "common/system/process_limits.h"

#include <fcntl.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "common/output/message.h"
#include "common/system/descriptor.h"
#include "common/system/soft_limit.h"

namespace quietus {
namespace {

bool mentions(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

}  // namespace

bool descriptors_are_scarce() {
    std::array<Descriptor, 4> trials;
    for (Descriptor& trial : trials) {
        trial = Descriptor(open("/", O_PATH | O_CLOEXEC));
        if (!trial) return errno == EMFILE;
    }
    return false;
}

void reserve_standard_descriptors() {
    for (Descriptor filler; (filler = Descriptor(open("/dev/null", O_PATH | O_CLOEXEC))); filler.release()) {
        if (filler.get() > STDERR_FILENO) return;
    }
}

void make_room_for_descriptors(size_t count) {
    static const rlim_t original = soft_limit(RLIMIT_NOFILE);
    raise_soft_limit(RLIMIT_NOFILE, original + count);
}

void make_room_for_threads() { raise_soft_limit(RLIMIT_NPROC, RLIM_INFINITY); }

std::string limit_behind(std::string_view text) {
    if (mentions(text, "ulimit")) return {};
    // Some failures give no cause, and by the time they are reported a few descriptors have been closed again.
    if ((mentions(text, strerror(EMFILE)) && !mentions(text, strerror(ENFILE))) || descriptors_are_scarce()) {
        return formatted("; this process has reached its limit of %zu open files, so raise `ulimit -n`",
                         size_t{soft_limit(RLIMIT_NOFILE)});
    }
    const bool starts_something = mentions(text, "thread") || mentions(text, "process");
    if (starts_something && mentions(text, strerror(EAGAIN)) && soft_limit(RLIMIT_NPROC) != RLIM_INFINITY) {
        return formatted("; this user may have %zu processes and threads, so raise `ulimit -u`",
                         size_t{soft_limit(RLIMIT_NPROC)});
    }
    return {};
}

}  // namespace quietus
