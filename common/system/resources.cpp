#include "common/system/resources.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <cstring>

#include "common/base/bits.h"
#include "common/ending/failure.h"
#include "common/output/message.h"
#include "common/system/descriptor.h"
#include "common/system/soft_limit.h"

namespace quietus {
namespace {

// `marker` precedes the group's path in /proc/self/cgroup. Any ancestor may hold the limit.
size_t group_limit(const std::string& groups, const char* marker, const std::string& root, const char* file) {
    const size_t found = groups.find(marker);
    if (found == std::string::npos) return SIZE_MAX;
    const size_t start = found + strlen(marker);
    std::string path = groups.substr(start, groups.find('\n', start) - start);
    size_t limit = SIZE_MAX;
    for (;;) {
        const size_t value = strtoull(small_file(root + path + file).c_str(), nullptr, 10);
        if (value != 0) limit = std::min(limit, value);
        const size_t slash = path.rfind('/');
        if (slash == std::string::npos) return limit;
        path.resize(slash);
    }
}

size_t status_field(const char* name) {
    const std::string status = small_file("/proc/thread-self/status");
    const size_t found = status.find(name);
    return found != std::string::npos ? strtoull(&status[found + strlen(name)], nullptr, 10) : 0;
}

unsigned long namespace_id(const char* path) {
    struct stat file {};
    return stat(path, &file) == 0 ? file.st_ino : 0;
}

}  // namespace

std::string small_file(const std::string& path) {
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    std::array<char, 4096> text{};
    const ssize_t length = file ? read(file.get(), text.data(), text.size()) : 0;
    return {text.data(), static_cast<size_t>(std::max<ssize_t>(length, 0))};
}

size_t usable_memory() {
    const std::string groups = small_file("/proc/self/cgroup");
    return std::min({static_cast<size_t>(sysconf(_SC_PHYS_PAGES)) * page_size(),
                     group_limit(groups, "0::", "/sys/fs/cgroup", "/memory.max"),
                     group_limit(groups, ":memory:", "/sys/fs/cgroup/memory", "/memory.limit_in_bytes")});
}

size_t free_address_space() {
    rlimit limit{};
    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
        const size_t used = strtoull(small_file("/proc/thread-self/statm").c_str(), nullptr, 10) * page_size();
        return limit.rlim_cur - std::min<size_t>(used, limit.rlim_cur);
    }
    // Valgrind gives its client a small address space, and no way to ask for its size.
    return runs_under_valgrind() ? 32 * gibibyte : SIZE_MAX;
}

const char* limit_on_shared_memory() {
    return hard_limit(RLIMIT_FSIZE) < std::min(usable_memory(), free_address_space()) ? "`ulimit -f`" : "`ulimit -v`";
}

void require_room_for_data(size_t bytes, size_t threads) {
    constexpr size_t ample = 256 * mebibyte;
    if (soft_limit(RLIMIT_DATA) == RLIM_INFINITY) return;
    pthread_attr_t attributes;
    size_t stack = 0;
    pthread_attr_init(&attributes);
    pthread_attr_getstacksize(&attributes, &stack);
    pthread_attr_destroy(&attributes);
    const size_t needed = status_field("VmData:") * kibibyte + bytes + threads * stack;
    const size_t limit = raise_soft_limit(RLIMIT_DATA, needed + ample);
    if (limit < needed)
        fail("`ulimit -d` is %zu KiB, and this PE needs at least %zu; raise it", limit / kibibyte, needed / kibibyte);
}

bool runs_under_valgrind() {
    const char* preloaded = getenv("LD_PRELOAD");
    return preloaded != nullptr && strstr(preloaded, "vgpreload") != nullptr;
}

bool only_ancestors_may_trace() {
    return small_file("/proc/sys/kernel/yama/ptrace_scope") == "1\n" && status_field("TracerPid:") == 0;
}

std::string machine_identity() {
    return formatted("%s %u %lu", host_name().c_str(), geteuid(), namespace_id("/proc/thread-self/ns/pid"));
}

uint64_t network_identity() {
    const std::string kernel = small_file("/proc/sys/kernel/random/boot_id");
    return mix(std::hash<std::string>()(kernel.empty() ? host_name() : kernel),
               namespace_id("/proc/thread-self/ns/net"));
}

std::string host_name() {
    std::array<char, HOST_NAME_MAX + 1> name{};
    gethostname(name.data(), name.size() - 1);
    return name.data();
}

size_t pinned_bytes() {
    constexpr std::string_view label = "\nVmPin:";
    const std::string status = small_file("/proc/thread-self/status");
    const size_t found = status.find(label);
    return found != std::string::npos ? strtoull(&status[found + label.size()], nullptr, 10) * kibibyte : 0;
}

}  // namespace quietus
