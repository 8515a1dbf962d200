#include "shmem/watch/thread_places.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>

#include "common/base/bits.h"
#include "common/system/clock.h"
#include "common/system/interrupted_stack.h"
#include "common/threads/current_call.h"
#include "common/threads/threads.h"
#include "shmem/observe/source_line.h"

namespace quietus {
namespace {

// Its default action is to do nothing, so one that arrives late is harmless.
constexpr int sampling_signal = SIGURG;
constexpr uint64_t longest_sampling = 300 * millisecond;

CallChain sample{};
std::atomic<bool> has_sample{false};

void take_sample(int /*signal*/) {
    sample = interrupted_calls();
    has_sample = true;
}

}  // namespace

// Inside the library, the frames before the program's own call say nothing to the user.
CallChain interrupted_calls() {
    const uintptr_t caller = this_thread.call.name != nullptr ? address_of(this_thread.call.caller) : 0;
    CallChain calls{};
    size_t count = 0;
    find_interrupted_frame([&](const StackFrame& frame) {
        const auto end = calls.begin() + count;
        if (count == 0 ? caller == 0 || frame.return_address == caller
                       : std::find(calls.begin(), end, frame.return_address) == end) {
            calls[count++] = frame.return_address;
        }
        return count == calls.size();
    });
    return count == 0 ? CallChain{caller} : calls;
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
    return answered ? source_lines(sample) : "";
}

}  // namespace quietus
