#include "spml/signals.h"

#include <dlfcn.h>
#include <ucs/type/status.h>
extern "C" {
#include <ucs/debug/debug.h>
}

#include <csignal>
#include <cstdlib>
#include <cstring>
#include <utility>

namespace quietus::spml {

void restore_hangup_signal() {
    static bool restored = false;
    if (std::exchange(restored, true) || getenv("UCX_DEBUG_SIGNO") != nullptr) return;
    struct sigaction current {};
    sigaction(SIGHUP, nullptr, &current);
    // Leave a handler of the program's own alone.
    Dl_info handler{};
    const bool found = dladdr(reinterpret_cast<void*>(current.sa_handler), &handler) != 0;
    if (found && strstr(handler.dli_fname, "libucs") != nullptr) ucs_debug_disable_signal(SIGHUP);
}

}  // namespace quietus::spml
