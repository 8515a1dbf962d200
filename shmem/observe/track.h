// One row of the timeline: spans that do not overlap, merged so that their number stays bounded.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace quietus::profile {

// A call or a pass through a region, or a run of them.
struct Span {
    uint64_t start = 0;
    uint64_t end = 0;
    uint64_t count = 1;
    uint64_t bytes = 0;
    uint64_t busy_ns = 0;  // without the gaps of a run
    uint32_t label = 0;    // the call site or the region; in a mixed run, one that took much of its time
    uint32_t is_mixed = 0;
};

class Track {
public:
    // Spans of one label that are shorter than this, and no further apart, always form a run.
    static constexpr uint64_t short_ns = 20'000;

    // A full track merges whatever fits in a window, which doubles until half the track is free.
    void add(const Span& span, size_t capacity);
    const std::vector<Span>& spans() const { return spans_; }

private:
    bool absorb(Span& run, const Span& next) const;

    std::vector<Span> spans_;
    uint64_t window_ns_ = 0;
};

}  // namespace quietus::profile
