#include "common/settings/settings_names.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "common/settings/settings_values.h"

namespace quietus {
namespace {

constexpr std::string_view prefix = "SHMEM_";

// Without SHMEM_. A star at either end stands for any text. NVSHMEM_, ROCSHMEM_ and the like never get this far.
constexpr std::string_view foreign_names =
    // Sandia OpenSHMEM and its tests
    "SYMMETRIC_HEAP_USE_* SYMMETRIC_HEAP_PAGE_SIZE DISABLE_ASLR_CHECK BOUNCE_SIZE MAX_BOUNCE_BUFFERS TRAP_ON_ABORT "
    "COLL_* *_ALGORITHM HIER_BARRIER_* BARRIERS_FLUSH TEAMS_MAX TEAM_SHARED_ONLY_SELF CMA_* OFI_* PROGRESS_* MPI_* "
    "BACKTRACE PERF_SUITE_* "
    // Open MPI and HPC-X
    "SYMMETRIC_HEAP_SIZE SYMMETRIC_HEAP_ALLOCATOR INIT HOME "
    // OSSS-UCX
    "LOGGING* LOG_* *_ALGO PREALLOC_CTXS MEMERR_FATAL LAUNCHER* "
    // Cray SHMEM and OpenSHMEMX
    "ABORT_ON_ERROR CPUMASK_DISPLAY ENV_DISPLAY MEMINFO_DISPLAY VERSION_DISPLAY DEBUG_LEVEL DEBUG_CATEGORIES "
    "DMAPP_* FREEMEM_THRESHOLD GLOBAL_EXIT* MASSIVE_* MAX_CTX MAX_NUM_THREADS OPTIMIZED_MEMCPY REDUCE_* ALLTOALL* "
    "ROUTING_MODE SMP_* SYMMETRIC_PARTITION* THREAD_SAFETY USE_* LOCAL_* "
    // where modules and makefiles keep an installation
    "DIR ROOT PATH PREFIX INSTALL* INC INC_* INCDIR INCLUDE* LIB* CC CXX FC *FLAGS";

bool matches(std::string_view name, std::string_view pattern) {
    if (pattern.starts_with('*')) return name.ends_with(pattern.substr(1));
    if (pattern.ends_with('*')) return name.starts_with(pattern.substr(0, pattern.size() - 1));
    return name == pattern;
}

// Insertions, deletions, replacements and swaps of neighbours.
size_t edit_distance(std::string_view a, std::string_view b) {
    const size_t width = b.size() + 1;
    std::vector<size_t> table((a.size() + 1) * width);
    const auto cost = [&](size_t i, size_t j) -> size_t& { return table[i * width + j]; };
    for (size_t i = 0; i <= a.size(); ++i) cost(i, 0) = i;
    for (size_t j = 0; j <= b.size(); ++j) cost(0, j) = j;
    for (size_t i = 1; i <= a.size(); ++i) {
        for (size_t j = 1; j <= b.size(); ++j) {
            const size_t replaced = cost(i - 1, j - 1) + (a[i - 1] == b[j - 1] ? 0 : 1);
            cost(i, j) = std::min({cost(i - 1, j) + 1, cost(i, j - 1) + 1, replaced});
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
                cost(i, j) = std::min(cost(i, j), cost(i - 2, j - 2) + 1);
            }
        }
    }
    return cost(a.size(), b.size());
}

std::string stem(std::string_view name) {
    constexpr size_t longest = 64;
    return upper_case(name.substr(name.find('_') + 1, longest));
}

bool share_a_word(const std::string& given, const std::string& candidate) {
    const std::string words = "_" + candidate + "_";
    for (size_t start = 0; start < given.size();) {
        const size_t end = std::min(given.find('_', start), given.size());
        if (words.find("_" + given.substr(start, end - start) + "_") != std::string::npos) return true;
        start = end + 1;
    }
    return false;
}

}  // namespace

bool belongs_to_another_library(std::string_view name) {
    if (!name.starts_with(prefix)) return false;
    name.remove_prefix(prefix.size());
    for (size_t start = 0; start < foreign_names.size();) {
        const size_t end = std::min(foreign_names.find(' ', start), foreign_names.size());
        if (matches(name, foreign_names.substr(start, end - start))) return true;
        start = end + 1;
    }
    return false;
}

std::string_view nearest_name(std::string_view name, std::span<const std::string_view> candidates) {
    const std::string given = stem(name);
    // A slip of the fingers comes first, then a name half remembered: SHMEM_HEAP_SIZE for SHMEM_SYMMETRIC_SIZE.
    const auto rank = [&](std::string_view candidate) {
        const std::string wanted = stem(candidate);
        const size_t distance = edit_distance(given, wanted);
        if (distance <= 2) return std::pair(0, distance);
        return std::pair(share_a_word(given, wanted) ? 1 : 2, distance);
    };
    return *std::min_element(candidates.begin(), candidates.end(),
                             [&](std::string_view a, std::string_view b) { return rank(a) < rank(b); });
}

}  // namespace quietus
