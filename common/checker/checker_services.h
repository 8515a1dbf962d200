// All that the race checker, a library of its own, asks of the OpenSHMEM library beyond the profiling interface.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "common/settings/settings.h"
#include "common/system/call_chain.h"
#include "common/threads/current_call.h"

namespace quietus {

struct CheckerServices {
    // The calling thread's alias: the name and the caller that messages give to its next routine.
    Site& (*alias)();
    // This PE's symmetric segments, the heap first and as large as it may grow.
    std::vector<std::span<char>> (*segments)();
    // The user's own line, and then its callers'.
    std::vector<std::string> (*source_lines)(const CallChain& chain);
    const Settings& (*settings)();
    // Both end the job: with a sentence about the current call, or in silence.
    void (*fail)(const char* cause);
    void (*end_job)(int status);
    // "flag" or "flags+16".
    std::string (*variable_name)(const void* pointer);
    // Whether the library has put off a collective, as it does while an exception unwinds.
    bool (*has_postponed_calls)();
    void (*call_at_crash)(void (*last_words)());
    // From now on, iterations switch wherever they may.
    void (*force_switches)();
};

}  // namespace quietus

// Both libraries come from one build, so the layout is no part of the ABI.
extern "C" [[gnu::visibility("default")]] const quietus::CheckerServices quietus_checker_services;
