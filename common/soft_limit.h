// The limits that `ulimit` sets.
#pragma once

#include <sys/resource.h>

namespace quietus {

// Raises the soft limit on `resource`, such as RLIMIT_NOFILE, to `wanted` or as near as the hard limit allows, and
// never lowers it. Returns the limit that then holds. RLIM_INFINITY is the largest value.
inline rlim_t raise_soft_limit(int resource, rlim_t wanted) {
    rlimit limit{};
    if (getrlimit(resource, &limit) != 0) return RLIM_INFINITY;
    const rlimit raised{wanted < limit.rlim_max ? wanted : limit.rlim_max, limit.rlim_max};
    return raised.rlim_cur > limit.rlim_cur && setrlimit(resource, &raised) == 0 ? raised.rlim_cur : limit.rlim_cur;
}

inline rlim_t soft_limit(int resource) { return raise_soft_limit(resource, 0); }

}  // namespace quietus
