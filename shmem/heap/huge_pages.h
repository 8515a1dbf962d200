// Huge pages for large blocks. Most systems give a memory file none unless MADV_COLLAPSE asks for each, and asking at
// allocation would commit a sparse block whole. So this watches the blocks fill, and asks where the program is at work.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace quietus {

// It counts in chunks of the heap, each the size of a huge page.
class HugePages {
public:
    HugePages(char* base, int file);

    void watch(size_t first, size_t end);
    // For chunks that are about to be committed anyway.
    void commit(size_t first, size_t end);
    // The chunk is free, and has kept its pages or not.
    void forget(size_t chunk, bool keeps_pages);
    bool has_work() const { return watched_ != 0; }

    // Works for about a millisecond at most. Returns how long to wait before the next step.
    uint64_t step();

private:
    enum class State : uint8_t { small, watched, huge };

    bool heap_has_grown();
    bool is_filling(size_t chunk) const;
    void collapse(size_t chunk);

    char* base_;
    int file_;
    std::vector<State> chunks_;
    size_t watched_ = 0;
    bool is_supported_;
    // The pass over the chunks that is under way.
    std::optional<size_t> next_;
    size_t ahead_until_ = 0;
    bool found_any_ = false;
    uint64_t pass_time_ = 0;
    size_t bytes_at_last_pass_ = 0;
    uint64_t delay_ = 0;
};

}  // namespace quietus
