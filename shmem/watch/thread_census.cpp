#include "shmem/watch/thread_census.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>

#include "common/resources.h"

namespace quietus {
namespace {

// PMIx's threads outlive a finalize, so this list does too. One that does not fit counts as the program's.
constinit std::array<std::atomic<int>, 32> library_threads{};

bool is_listed(int id) {
    return std::find(library_threads.begin(), library_threads.end(), id) != library_threads.end();
}

}  // namespace

LibraryThreadsStart::LibraryThreadsStart() : before_(thread_ids()) {}

LibraryThreadsStart::~LibraryThreadsStart() {
    const std::vector<int> after = thread_ids();
    for (std::atomic<int>& id : library_threads) {
        if (!std::binary_search(after.begin(), after.end(), id.load())) id = 0;
    }
    for (const int id : after) {
        auto* vacant = std::find(library_threads.begin(), library_threads.end(), 0);
        if (vacant != library_threads.end() && !std::binary_search(before_.begin(), before_.end(), id)) *vacant = id;
    }
}

size_t count_program_threads() {
    const std::vector<int> all = thread_ids();
    return all.empty() ? SIZE_MAX : all.size() - std::count_if(all.begin(), all.end(), is_listed);
}

bool has_library_threads() {
    const std::vector<int> all = thread_ids();
    return std::any_of(all.begin(), all.end(), is_listed);
}

bool is_library_thread() { return is_listed(gettid()); }

}  // namespace quietus
