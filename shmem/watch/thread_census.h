// Tells the program's threads from those that the library, UCX and PMIx started.
#pragma once

#include <cstddef>
#include <vector>

namespace quietus {

// The threads that appear during its lifetime are the library's.
class LibraryThreadsStart {
public:
    LibraryThreadsStart();
    ~LibraryThreadsStart();
    LibraryThreadsStart(const LibraryThreadsStart&) = delete;
    LibraryThreadsStart& operator=(const LibraryThreadsStart&) = delete;

private:
    std::vector<int> before_;
};

// SIZE_MAX when the system does not say.
size_t count_program_threads();
bool has_library_threads();
bool is_library_thread();

}  // namespace quietus
