#include "shmem/observe/source_line.h"

#include <algorithm>
#include <cerrno>

#include "common/ending/failure.h"
#include "common/output/message.h"
#include "common/settings/settings_values.h"
#include "common/threads/current_call.h"
#include "shmem/observe/debug_info.h"

namespace quietus {
namespace {

constexpr size_t most_places = 6;

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

bool is_system_library(std::string_view path) {
    constexpr std::array prefixes{
        "libc.",    "libc-",       "libm.",        "libm-",    "libpthread", "libstdc++.",
        "libc++",   "libgcc_s.",   "libgfortran.", "libgomp.", "libomp.",    "libquietus.",
        "libucp.",  "libuct.",     "libuct_",      "libucs.",  "libucm.",    "libboost_context.",
        "ld-linux", "libquietus-", "libasan.",     "libtsan.", "[vdso]"};
    return std::ranges::any_of(prefixes, [&](const char* prefix) { return base_name(path).starts_with(prefix); });
}

bool is_system_header(std::string_view path) {
    constexpr std::array folders{"/usr/include/", "/include/c++/", "/lib/gcc/", "/lib/clang/", "/quietus-shmem/"};
    return std::ranges::any_of(folders, [&](const char* folder) { return path.find(folder) != std::string::npos; });
}

SourcePlace source_place(const CodeAddress& code, const SourceFrame& frame) {
    if (frame.line != 0) {
        return {printable(base_name(frame.file)) + ":" + std::to_string(frame.line), frame.file, frame.line,
                frame.function};
    }
    const std::string file = code.file.empty() ? "" : printable(base_name(code.file)) + "+";
    return {file + formatted("0x%zx", code.address), "", 0, frame.function};
}

// A function seems to call itself where the compiler has split it in two. Lambdas only share their name.
bool repeats(const SourcePlace& inner, const SourcePlace& outer) {
    return inner.brief == outer.brief || (inner.function == outer.function && inner.file == outer.file &&
                                          !inner.function.empty() && inner.function != "operator()");
}

}  // namespace

std::vector<SourcePlace> program_places(const std::vector<CodeAddress>& calls) {
    std::vector<SourcePlace> places;
    SourcePlace second_best;
    for (const CodeAddress& code : calls) {
        if (is_system_library(code.file)) continue;
        for (const SourceFrame& frame : frames_at(code)) {
            if (frame.is_in_quietus) continue;
            const SourcePlace place = source_place(code, frame);
            if (frame.line == 0 || is_system_header(frame.file)) {
                if (second_best.brief.empty()) second_best = place;
            } else if (places.empty() || !repeats(places.back(), place)) {
                places.push_back(place);
            }
            if (!places.empty() && (frame.is_main || places.size() == most_places)) return places;
        }
    }
    if (!places.empty()) return places;
    return {second_best.brief.empty() && !calls.empty() ? source_place(calls[0], {}) : second_best};
}

std::vector<std::string> program_lines(const CallChain& chain) {
    const int programs_errno = errno;
    std::vector<std::string> lines;
    for (const SourcePlace& place : program_places(AddressSpace().locate(chain))) lines.push_back(place.brief);
    errno = programs_errno;
    return lines;
}

std::string source_lines(const CallChain& chain) {
    std::string text;
    for (const std::string& line : program_lines(chain)) text += (text.empty() ? "" : ", from ") + line;
    return text;
}

std::string source_line(const void* place) { return source_lines(chain_at(place)); }

const void* place_of_call() {
    const void* caller = this_thread.call.caller;
    return failure_context().locate_caller.load(std::memory_order_relaxed) != nullptr ? remember_place(caller) : caller;
}

}  // namespace quietus
