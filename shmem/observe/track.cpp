#include "shmem/observe/track.h"

#include <algorithm>

namespace quietus::profile {

bool Track::absorb(Span& run, const Span& next) const {
    const auto is_short = [](const Span& span) { return span.busy_ns < span.count * short_ns; };
    const bool is_alike = run.label == next.label && run.is_mixed == 0 && next.is_mixed == 0;
    const bool continues = is_alike && is_short(run) && is_short(next) && next.start - run.end < short_ns;
    if (!continues && next.end - run.start >= window_ns_) return false;
    if (next.busy_ns > run.busy_ns) run.label = next.label;
    run.is_mixed = is_alike ? 0 : 1;
    run.end = next.end;
    run.count += next.count;
    run.bytes += next.bytes;
    run.busy_ns += next.busy_ns;
    return true;
}

void Track::add(const Span& span, size_t capacity) {
    if (!spans_.empty() && absorb(spans_.back(), span)) return;
    spans_.push_back(span);
    if (spans_.size() < capacity) return;
    while (spans_.size() > capacity / 2) {
        window_ns_ = std::max(2 * window_ns_, short_ns);
        size_t last = 0;
        for (size_t next = 1; next < spans_.size(); next++) {
            if (!absorb(spans_[last], spans_[next])) spans_[++last] = spans_[next];
        }
        spans_.resize(last + 1);
    }
}

}  // namespace quietus::profile
