// Tells the program's threads from those that the library, UCX and PMIx started.
#pragma once

#include <vector>

namespace quietus {

// Lives during init. Of the threads that appear meanwhile, those that were started in a SignalBlock are the library's.
class LibraryThreadsStart {
public:
    LibraryThreadsStart();
    ~LibraryThreadsStart();
    LibraryThreadsStart(const LibraryThreadsStart&) = delete;
    LibraryThreadsStart& operator=(const LibraryThreadsStart&) = delete;

private:
    std::vector<int> before_;
};

// Their IDs. Empty when the system does not say.
std::vector<int> program_threads();
bool has_library_threads();
bool is_library_thread();

}  // namespace quietus
