// Flushes the program's std::ofstream and std::fstream objects, wherever they are. C++ keeps no list of them, but each
// has a C stream under it, so they are found by searching the process's memory for the object that points to it.
#pragma once

#include <cstdint>
#include <cstdio>
#include <span>

namespace quietus {

inline constexpr size_t most_file_streams = 1024;

// Whether a C++ stream could own it. Those keep their own buffer, and leave the C stream's unused.
bool may_underlie_file_stream(FILE* stream);

// Searches until it has found the owners of all `c_streams`, or for `limit`. A stream that another thread keeps
// writing to is skipped, since it has no lock. Allocates nothing with malloc, so a signal handler may call it.
void flush_file_streams(std::span<FILE* const> c_streams, uint64_t limit);

// Whether the function that starts at this address is one in which a C++ stream writes its buffer out.
bool writes_file_stream(uintptr_t function);

}  // namespace quietus
