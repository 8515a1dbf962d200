// The last access to each range of private memory.
#pragma once

#include <algorithm>

#include "races/memory/own_memory.h"
#include "races/model/access.h"

namespace quietus::races {

class AccessMap {
public:
    size_t size() const { return ranges_.size(); }
    void clear() { ranges_.clear(); }
    void keep(uintptr_t start, uintptr_t end, const Access& access);
    void forget(uintptr_t start, uintptr_t end);
    // `is_unwanted` is given the start of a range and its access.
    template <class Predicate>
    void forget_if(const Predicate& is_unwanted) {
        std::erase_if(ranges_, [&](const auto& range) { return is_unwanted(range.first, range.second.access); });
    }
    // Adds the races of `access` with those that are kept.
    void check(uintptr_t start, uintptr_t end, const Access& access, const Viewpoint& viewpoint,
               Vector<Race>& races) const;

private:
    struct Range {
        uintptr_t end;
        Access access;
    };

    void split_at(uintptr_t address);

    Map<uintptr_t, Range> ranges_;  // by start; they do not overlap
};

}  // namespace quietus::races
