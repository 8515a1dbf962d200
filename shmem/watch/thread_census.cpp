#include "shmem/watch/thread_census.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>

#include "common/threads/threads.h"

namespace quietus {
namespace {

// PMIx's threads outlive a finalize, so this list does too. One that does not fit counts as the program's.
constinit std::array<std::atomic<int>, 32> library_threads{};

bool is_listed(int id) {
    return std::find(library_threads.begin(), library_threads.end(), id) != library_threads.end();
}

// The name from SignalBlock, or one that such a thread takes later. The last is UCX's.
bool has_library_name(int id) {
    const std::string name = thread_name(id);
    return name == "shmem-library" || name == "shmem-progress" || name == "shmem-pmix" || name == "async";
}

}  // namespace

LibraryThreadsStart::LibraryThreadsStart() : before_(thread_ids()) {}

LibraryThreadsStart::~LibraryThreadsStart() {
    const std::vector<int> after = thread_ids();
    for (std::atomic<int>& id : library_threads) {
        if (!std::binary_search(after.begin(), after.end(), id.load())) id = 0;
    }
    for (const int id : after) {
        if (std::binary_search(before_.begin(), before_.end(), id) || !has_library_name(id)) continue;
        auto* vacant = std::find(library_threads.begin(), library_threads.end(), 0);
        if (vacant != library_threads.end()) *vacant = id;
    }
}

std::vector<int> program_threads() {
    std::vector<int> ids = thread_ids();
    std::erase_if(ids, is_listed);
    return ids;
}

bool has_library_threads() {
    const std::vector<int> all = thread_ids();
    return std::any_of(all.begin(), all.end(), is_listed);
}

bool is_library_thread() { return is_listed(gettid()); }

}  // namespace quietus
