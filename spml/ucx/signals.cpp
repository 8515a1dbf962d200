#include "spml/signals.h"

#include <dlfcn.h>
#include <ucs/type/status.h>
extern "C" {
#include <ucs/debug/debug.h>
}

#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <initializer_list>
#include <utility>

namespace quietus::spml {
namespace {

bool is_handled_by_ucx(int signal) {
    struct sigaction action {};
    sigaction(signal, nullptr, &action);
    const auto handler = reinterpret_cast<intptr_t>(action.sa_handler);
    if (Dl_info object{}; dladdr(reinterpret_cast<void*>(handler), &object) != 0)
        return strstr(object.dli_fname, "libucs") != nullptr;
    // A static program has no libraries to tell apart, but the handlers come from the same object file as this
    // function.
    constexpr intptr_t size_of_object = 32 << 10;
    return std::abs(handler - reinterpret_cast<intptr_t>(ucs_debug_disable_signal)) < size_of_object;
}

void take_back(int signal) {
    if (is_handled_by_ucx(signal)) ucs_debug_disable_signal(signal);
}

}  // namespace

void take_signals_back_from_ucx() {
    static bool is_done = false;
    if (std::exchange(is_done, true)) return;
    if (getenv("UCX_DEBUG_SIGNO") == nullptr) take_back(SIGHUP);
    if (getenv("UCX_HANDLE_ERRORS") != nullptr || getenv("UCX_ERROR_SIGNALS") != nullptr) return;
    for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) take_back(signal);
}

}  // namespace quietus::spml
