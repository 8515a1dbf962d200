#include "common/threads/threads.h"

#include <dirent.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string_view>

#include "common/output/message.h"
#include "common/system/resources.h"

namespace quietus {
namespace {

std::string thread_file(int id, const char* name) { return small_file(formatted("/proc/self/task/%d/%s", id, name)); }

// After pthread_exit in main, /proc goes on listing that thread, as a zombie.
bool main_thread_has_ended() {
    const std::string status = small_file("/proc/self/stat");
    const size_t end_of_name = status.rfind(')');
    return end_of_name != std::string::npos && status.compare(end_of_name, 3, ") Z") == 0;
}

bool waits_for_another_thread(int id) {
    std::string text = thread_file(id, "syscall");
    std::array<unsigned long, 5> fields{};
    char* rest = text.data();
    for (unsigned long& field : fields) field = strtoul(rest, &rest, 0);
    const auto [call, address, operation, expected, time_limit] = fields;
    const auto command = operation & FUTEX_CMD_MASK;
    if (call != SYS_futex || (command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET) || time_limit != 0) return false;
    // Another process can wake a futex that is not private. pthread_join uses one, which holds the other thread's ID.
    const auto joined = static_cast<int>(expected);
    return (operation & FUTEX_PRIVATE_FLAG) != 0 || (joined != id && !thread_name(joined).empty());
}

}  // namespace

std::vector<int> thread_ids() {
    std::vector<int> ids;
    DIR* tasks = opendir("/proc/self/task");
    if (tasks == nullptr) return ids;
    while (const dirent* task = readdir(tasks)) {
        if (task->d_name[0] != '.') ids.push_back(static_cast<int>(strtol(task->d_name, nullptr, 10)));
    }
    closedir(tasks);
    if (gettid() != getpid() && main_thread_has_ended()) std::erase(ids, getpid());
    std::sort(ids.begin(), ids.end());
    return ids;
}

std::string thread_name(int id) {
    const std::string line = thread_file(id, "comm");
    return line.substr(0, line.find('\n'));
}

bool thread_is_running(int id) { return thread_file(id, "syscall").starts_with("running"); }

std::optional<uint64_t> sleeps_of_idle_thread(int id) {
    if (!waits_for_another_thread(id)) return std::nullopt;
    constexpr std::string_view label = "\nvoluntary_ctxt_switches:";
    const std::string status = thread_file(id, "status");
    const size_t found = status.find(label);
    if (found == std::string::npos) return std::nullopt;
    return strtoull(&status[found + label.size()], nullptr, 10);
}

}  // namespace quietus
