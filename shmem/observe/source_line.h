// From a chain of calls to the lines of the program's own source.
#pragma once

#include "shmem/observe/code_address.h"

namespace quietus {

struct SourcePlace {
    std::string brief;  // "file.c:12", or "program+0x1234" without debug information
    std::string file;
    uint64_t line = 0;
    std::string function;

    auto operator<=>(const SourcePlace&) const = default;
};

// The first frame that is the user's, and then a few of its callers up to main, inlined ones included. Frames in the
// system's headers and libraries, in Quietus and without a line are left out; if that leaves none, it is the best one.
std::vector<SourcePlace> program_places(const std::vector<CodeAddress>& calls);
// Their brief forms, for a chain of this process.
std::vector<std::string> program_lines(const CallChain& chain);
// "array.h:9, from main.cpp:16"
std::string source_lines(const CallChain& chain);
// The same for a place, as call_chain.h defines that.
std::string source_line(const void* place);

// The place of this thread's current call. It has the callers only under SHMEM_CHECK, for which they are worth the
// time.
const void* place_of_call();

}  // namespace quietus
