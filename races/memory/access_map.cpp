#include "races/memory/access_map.h"

#include <utility>

namespace quietus::races {

void AccessMap::split_at(uintptr_t address) {
    const auto after = ranges_.lower_bound(address);
    if (after == ranges_.begin()) return;
    Range& across = std::prev(after)->second;
    if (across.end > address)
        ranges_.emplace_hint(after, address, Range{std::exchange(across.end, address), across.access});
}

void AccessMap::forget(uintptr_t start, uintptr_t end) {
    split_at(start);
    split_at(end);
    ranges_.erase(ranges_.lower_bound(start), ranges_.lower_bound(end));
}

void AccessMap::keep(uintptr_t start, uintptr_t end, const Access& access) {
    if (const auto same = ranges_.find(start); same != ranges_.end() && same->second.end == end) {
        same->second.access = access;
        return;
    }
    forget(start, end);
    const auto after = ranges_.lower_bound(end);
    Range* before = after == ranges_.begin() ? nullptr : &std::prev(after)->second;
    if (before != nullptr && before->end == start && before->access == access) {
        before->end = end;
    } else {
        ranges_.emplace_hint(after, start, Range{end, access});
    }
}

void AccessMap::check(uintptr_t start, uintptr_t end, const Access& access, const Viewpoint& viewpoint,
                      Vector<Race>& races) const {
    auto range = ranges_.upper_bound(start);
    if (range != ranges_.begin() && std::prev(range)->second.end > start) --range;
    for (; range != ranges_.end() && range->first < end; ++range) {
        const Access& earlier = range->second.access;
        if (!conflict(earlier, access) || viewpoint.follows(earlier)) continue;
        if (!races.empty() && races.back().earlier.site == earlier.site) continue;
        races.push_back({earlier, access, static_cast<int>(access.origin.pe()), std::max(start, range->first), true});
    }
}

}  // namespace quietus::races
