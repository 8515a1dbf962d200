#include "shmem/heap/huge_pages.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "common/system/clock.h"
#include "spml/memory.h"

namespace quietus {
namespace {

using spml::huge_page;

constexpr size_t filling_above = huge_page / 8;
// A program that fills a block is several times quicker on pages that are huge before it comes.
constexpr size_t most_chunks_ahead = 8;
constexpr uint64_t shortest_delay = 250 * microsecond;
constexpr uint64_t longest_delay = 32 * millisecond;

}  // namespace

// The kernel checks the advice before the length.
HugePages::HugePages(char* base, int file)
    : base_(base), file_(file), is_supported_(page_size() == 4096 && madvise(base, 0, advise_collapse) == 0) {}

void HugePages::watch(size_t first, size_t end) {
    if (!is_supported_) return;
    if (chunks_.size() < end) chunks_.resize(end, State::small);
    for (size_t chunk = first; chunk < end; chunk++) {
        if (chunks_[chunk] != State::small) continue;
        chunks_[chunk] = State::watched;
        watched_++;
    }
    bytes_at_last_pass_ = 0;
    delay_ = 0;
}

void HugePages::commit(size_t first, size_t end) {
    watch(first, end);
    for (size_t chunk = first; chunk < end && is_supported_; chunk++) {
        if (chunks_[chunk] == State::watched) collapse(chunk);
    }
}

void HugePages::forget(size_t chunk, bool keeps_pages) {
    if (chunk >= chunks_.size() || (keeps_pages && chunks_[chunk] == State::huge)) return;
    if (chunks_[chunk] == State::watched) watched_--;
    chunks_[chunk] = State::small;
}

bool HugePages::heap_has_grown() {
    struct stat file {};
    fstat(file_, &file);
    const size_t bytes = static_cast<size_t>(file.st_blocks) * 512;
    bytes_at_last_pass_ = std::min(bytes_at_last_pass_, bytes);
    if (bytes == bytes_at_last_pass_) return false;
    bytes_at_last_pass_ = bytes;
    return true;
}

bool HugePages::is_filling(size_t chunk) const {
    std::array<unsigned char, huge_page / 4096> pages{};
    if (mincore(base_ + chunk * huge_page, huge_page, pages.data()) != 0) return false;
    return std::ranges::count_if(pages, [](unsigned char page) { return page & 1; }) * page_size() > filling_above;
}

// A chunk gets one try, unless its pages were only busy: a kernel with no huge page to spare works hard to find one.
void HugePages::collapse(size_t chunk) {
    char* start = base_ + chunk * huge_page;
    madvise(start, 1, advise_populate_read);  // an empty range is refused
    int tries = 3;
    while (madvise(start, huge_page, advise_collapse) != 0 && errno == EAGAIN && --tries != 0) continue;
    chunks_[chunk] = State::huge;
    watched_--;
}

uint64_t HugePages::step() {
    if (!next_) {
        if (!heap_has_grown()) return delay_ = std::clamp(2 * delay_, shortest_delay, longest_delay);
        next_ = ahead_until_ = pass_time_ = 0;
        found_any_ = false;
    }
    const uint64_t start = now();
    for (size_t& chunk = *next_; chunk < chunks_.size(); chunk++) {
        if (chunks_[chunk] != State::watched) continue;
        if (now() - start > millisecond) return pass_time_ += millisecond, 0;
        if (chunk >= ahead_until_) {
            if (!is_filling(chunk)) continue;
            size_t behind = 0;
            while (behind < std::min(chunk, 2 * most_chunks_ahead) && chunks_[chunk - behind - 1] == State::huge)
                behind++;
            ahead_until_ = chunk + 1 + behind / 2;
        }
        collapse(chunk);
        found_any_ = true;
    }
    next_.reset();
    // Passes that find nothing take a small share of a core, however large the sparse blocks are.
    constexpr uint64_t rest_per_work = 30;
    delay_ = found_any_ ? shortest_delay : std::clamp(delay_ + delay_ / 4, shortest_delay, longest_delay);
    return found_any_ ? delay_ : std::max(delay_, rest_per_work * (pass_time_ + now() - start));
}

}  // namespace quietus
