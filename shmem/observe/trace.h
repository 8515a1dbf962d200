// SHMEM_TRACE: a line for each call, written before the call does anything. docs/debugging.md has the format.
#pragma once

#include <string>

#include "shmem/observe/call_record.h"

namespace quietus::trace {

// `setting` is a switch or the prefix of the files. Returns a sentence if it fails.
enum class Mode : bool { begin, append };
std::string open(const std::string& setting, int pe, Mode mode);
bool is_open();

// One write of a whole line, with no lock and no allocation. Does nothing while the trace is closed.
void write(const CallRecord& call);

void close();

}  // namespace quietus::trace
