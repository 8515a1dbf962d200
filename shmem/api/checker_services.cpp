#include "common/checker/checker_services.h"

#include "common/ending/failure.h"
#include "shmem/call/call.h"
#include "shmem/lifecycle/runtime.h"
#include "shmem/observe/source_line.h"
#include "shmem/watch/variable_names.h"

namespace quietus {
namespace {

std::vector<std::span<char>> own_segments() {
    static_assert(spml::heap_segment == 0);
    std::vector<std::span<char>> segments;
    for (const spml::Span& span : runtime().fabric.memory().own().segments) segments.emplace_back(span.base, span.size);
    segments[0] = {segments[0].data(), runtime().fabric.machine().board().heap_size};
    return segments;
}

}  // namespace
}  // namespace quietus

constinit const quietus::CheckerServices quietus_checker_services{
    .alias = []() -> quietus::Site& { return quietus::this_thread.alias; },
    .segments = quietus::own_segments,
    .source_lines = quietus::program_lines,
    .settings = []() -> const quietus::Settings& { return quietus::runtime().settings; },
    .fail = [](const char* cause) { quietus::fail("%s", cause); },
    .end_job =
        [](int status) {
            quietus::claim_explanation();
            quietus::end_job(status);
        },
    .variable_name =
        [](const void* pointer) { return quietus::variable_name(quietus::runtime().fabric.memory(), pointer); },
    .has_postponed_calls = quietus::has_postponed_calls,
    .call_at_crash = [](void (*last_words)()) { quietus::failure_context().last_words = last_words; },
    .force_switches = [] { quietus::runtime().force_switches(); },
};
