#include "shmem/watch/thread_places.h"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstring>

#include "common/system/clock.h"
#include "common/system/interrupted_stack.h"
#include "common/threads/current_call.h"
#include "common/threads/threads.h"
#include "shmem/observe/source_line.h"

namespace quietus {
namespace {

constexpr int most_places_tried = 4;
// Its default action is to do nothing, so one that arrives late is harmless.
constexpr int sampling_signal = SIGURG;
constexpr uint64_t longest_sampling = 300 * millisecond;

ReturnAddresses sample{};
std::atomic<bool> has_sample{false};

void take_sample(int /*signal*/) {
    sample = interrupted_calls();
    has_sample = true;
}

}  // namespace

ReturnAddresses interrupted_calls() {
    if (this_thread.call.name != nullptr && this_thread.call.caller != nullptr) return {this_thread.call.caller};
    ReturnAddresses calls{};
    size_t count = 0;
    find_interrupted_frame([&](const StackFrame& frame) {
        calls[count++] = reinterpret_cast<const void*>(frame.return_address);
        return count == calls.size();
    });
    return calls;
}

std::string place_in_program(const ReturnAddresses& calls) {
    std::string innermost;
    int tried = 0;
    for (const void* address : calls) {
        if (address == nullptr || tried == most_places_tried) break;
        if (lies_in_library(address, {"/libc.", "/libm.", "/libstdc++.", "/libgcc_s.", "/libgfortran.", "/libquietus.",
                                      "/libuc", "vdso"})) {
            continue;
        }
        std::string place = source_line(address);
        if (place.find("0x") == std::string::npos) return place;
        if (tried++ == 0) innermost = place;
    }
    return innermost;
}

std::string place_of_running_thread(int id) {
    struct sigaction previous {};
    if (sigaction(sampling_signal, nullptr, &previous) != 0 || previous.sa_handler != SIG_DFL) return {};
    interrupted_calls();  // in a static program, the first walk of a stack allocates
    struct sigaction action {};
    action.sa_handler = take_sample;
    action.sa_flags = SA_RESTART;
    sigaction(sampling_signal, &action, nullptr);
    has_sample = false;
    const bool answered = thread_is_running(id) && tgkill(getpid(), id, sampling_signal) == 0 &&
                          sleep_until([] { return has_sample.load(); }, longest_sampling);
    sigaction(sampling_signal, &previous, nullptr);
    return answered ? place_in_program(sample) : "";
}

bool lies_in_library(const void* address, std::initializer_list<const char*> names) {
    Dl_info object{};
    if (dladdr(address, &object) == 0 || object.dli_fname == nullptr) return false;
    return std::any_of(names.begin(), names.end(),
                       [&](const char* name) { return strstr(object.dli_fname, name) != nullptr; });
}

}  // namespace quietus
