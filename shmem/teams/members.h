// The PEs of a team or an active set, in their order: a progression over the world, or over the PEs of this host.
#pragma once

#include <algorithm>
#include <span>

namespace quietus {

struct Members {
    int start = 0;
    int stride = 1;
    int size = 0;
    std::span<const int> among = {};  // ascending; empty means the world

    int pe(int rank) const {
        const int index = start + rank * stride;
        return among.empty() ? index : among[index];
    }

    // -1 for a PE that is no member.
    int rank_of(int pe) const {
        int index = pe;
        if (!among.empty()) {
            const auto found = std::lower_bound(among.begin(), among.end(), pe);
            if (found == among.end() || *found != pe) return -1;
            index = static_cast<int>(found - among.begin());
        }
        const int rank = (index - start) / stride;
        return (index - start) % stride == 0 && rank >= 0 && rank < size ? rank : -1;
    }

    bool has_subset(long first, long step, long count) const {
        const long last = first + (count - 1) * step;
        return count > 0 && (step != 0 || count == 1) && first >= 0 && first < size && last >= 0 && last < size;
    }
    Members subset(int first, int step, int count) const {
        return {start + first * stride, count > 1 ? step * stride : 1, count, among};
    }
};

}  // namespace quietus
