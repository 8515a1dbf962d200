#include "spml/ucx/errors.h"

#include <ucs/type/status.h>
extern "C" {
#include <ucs/debug/log_def.h>
}

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <string_view>
#include <utility>

#include "common/ending/ending.h"
#include "common/ending/failure.h"
#include "common/launch/control_channel.h"
#include "common/system/clock.h"
#include "common/system/process_limits.h"
#include "spml/progress/lifelines.h"
#include "spml/ucx/context.h"
#include "spml/ucx/pinning.h"

namespace quietus::spml {
namespace {

using Expected = ExpectedErrors::Kind;
constinit thread_local Expected expected_errors = Expected::none;
std::atomic<bool> strict_order_was_refused{false};

// Our defaults go unused without their transport, and one of their two spellings always does.
bool is_about_unused_default(std::string_view text) {
    return text.starts_with("invalid configuration") && UcxContext::names_a_default(text);
}

// UCX warns of every fork that libibverbs has not prepared for.
bool is_about_harmless_fork(std::string_view text) {
    return (text.starts_with("IB: ibv_fork_init() was disabled") || text.starts_with("IB: data corruption might")) &&
           fork_copies_pinned_pages();
}

// UCX goes on with a default. If descriptors have run out, its next step says so.
bool is_about_backlog(std::string_view text) { return text.starts_with("unable to read somaxconn"); }

// The connection that needed the address then fails, and that gets our own message.
bool is_about_cut_link(std::string_view text) {
    return phase() == Phase::running && text.starts_with("ibv_create_ah") &&
           text.find(strerror(ENETUNREACH)) != std::string_view::npos;
}

bool is_failed_registration(std::string_view text) {
    return text.find("ibv_reg_mr") != std::string_view::npos && has_lock_limit();
}

// UCX would go on to retry for ever, or to abort. In some places it has its own words for EMFILE.
void fail_if_out_of_resources(std::string_view text) {
    const bool says_emfile = text.find("(ulimit -n)") != std::string_view::npos;
    const std::string cause =
        says_emfile ? std::string("cannot make a connection: ") + strerror(EMFILE) : std::string(text);
    if (!limit_behind(cause).empty()) fail("UCX: %s", cause.c_str());
}

ucs_log_func_rc_t filter_log(const char*, unsigned, const char*, ucs_log_level_t level,
                             const ucs_log_component_config_t*, const char* format, va_list arguments) {
    if (level > UCS_LOG_LEVEL_WARN) return UCS_LOG_FUNC_RC_CONTINUE;
    if (level == UCS_LOG_LEVEL_FATAL) {
        link_errors.occurred |= link_errors.are_caught;
        return link_errors.are_caught ? UCS_LOG_FUNC_RC_STOP : UCS_LOG_FUNC_RC_CONTINUE;
    }
    if (!UcxContext::exists()) return UCS_LOG_FUNC_RC_CONTINUE;
    if (expected_errors == Expected::all || link_errors.occurred || peers_may_be_gone()) return UCS_LOG_FUNC_RC_STOP;
    if (job_is_saving()) return UCS_LOG_FUNC_RC_STOP;  // SIGTERM has ended the PEs that have no handler
    std::array<char, 512> text{};
    vsnprintf(text.data(), text.size(), format, arguments);
    if (strstr(text.data(), "strong-order memory keys are not supported") != nullptr) {
        strict_order_was_refused = true;
        return UCS_LOG_FUNC_RC_STOP;
    }
    if (is_failed_registration(text.data())) fail_on_lock_limit(pinned_by_worker, "UCX's buffers");
    if (level == UCS_LOG_LEVEL_ERROR || strstr(text.data(), strerror(EMFILE)) != nullptr)
        fail_if_out_of_resources(text.data());
    const bool is_noise = is_about_unused_default(text.data()) || is_about_harmless_fork(text.data()) ||
                          is_about_backlog(text.data()) || is_about_cut_link(text.data());
    return is_noise || expected_errors != Expected::none ? UCS_LOG_FUNC_RC_STOP : UCS_LOG_FUNC_RC_CONTINUE;
}

// The cause, if these are the words with which UCX aborts for a broken connection.
const char* link_error_in(std::string_view text) {
    const auto says = [&](const char* words) { return text.find(words) != std::string_view::npos; };
    if ((says("completion") && says("error")) || says("unhandled timeout error")) return device_error;
    for (const ucs_status_t status :
         {UCS_ERR_ENDPOINT_TIMEOUT, UCS_ERR_CONNECTION_RESET, UCS_ERR_NOT_CONNECTED, UCS_ERR_UNREACHABLE}) {
        if (says(ucs_status_string(status))) return ucs_status_string(status);
    }
    return nullptr;
}

}  // namespace

void filter_ucx_log() {
    static bool filtered = false;
    if (!std::exchange(filtered, true)) ucs_log_push_handler(filter_log);
}

bool a_card_has_refused_strict_order() { return strict_order_was_refused; }

ExpectedErrors::ExpectedErrors(Kind kind) : outer_(std::exchange(expected_errors, kind)) {}
ExpectedErrors::~ExpectedErrors() { expected_errors = outer_; }

void report_lost_connection(int pe, const char* cause) {
    const auto is_no_news = [] { return peers_may_leave() || job_is_ending() || job_is_saving(); };
    // If that PE has failed, the launcher knows its status and is about to end the job with it.
    if (sleep_until(is_no_news, second)) return;
    if (pe >= 0) fail("lost PE %d: a transfer failed with \"%s\"", pe, cause);
    // Whoever can name the PE speaks first.
    Lifelines::check_from_handler();
    if (sleep_until(is_no_news, second)) return;
    fail("lost a connection: %s; a link is cut, or another PE or its host is down", cause);
}

}  // namespace quietus::spml

// UCX aborts through this function, past its log, when a datagram, a receive or its own answer to a request fails. Ours
// takes its place: by coming first in a dynamic link, and by --wrap in a static one.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,cert-dcl50-cpp)
extern "C" {
[[noreturn]] void ucs_fatal_error_message(const char* file, unsigned line, const char* function, char* message);

[[noreturn]] void __wrap_ucs_fatal_error_format(const char* file, unsigned line, const char* function,
                                                const char* format, ...) {
    using namespace quietus;
    if (job_is_ending()) await_end_of_job();  // the cause has been told, and this follows from it
    std::array<char, 1024> text{};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text.data(), text.size(), format, arguments);
    va_end(arguments);
    const char* cause = spml::link_error_in(text.data());
    if (cause == nullptr || !spml::UcxContext::exists()) ucs_fatal_error_message(file, line, function, text.data());
    spml::report_lost_connection(-1, cause);
    if (job_is_ending() || job_is_saving()) await_end_of_job();
    fail("could not close its connections: %s", cause);
}

[[noreturn, gnu::weak, gnu::visibility("default"), gnu::alias("__wrap_ucs_fatal_error_format")]] void
ucs_fatal_error_format(const char* file, unsigned line, const char* function, const char* format, ...);
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,cert-dcl50-cpp)
