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

inline rlim_t hard_limit(int resource) {
    rlimit limit{};
    return getrlimit(resource, &limit) == 0 ? limit.rlim_max : RLIM_INFINITY;
}

// Files in memory count against `ulimit -f`, which is meant for the program's own. This lifts it for a scope.
class FileSizeAllowance {
public:
    explicit FileSizeAllowance(rlim_t size) : suffices_(raise_soft_limit(RLIMIT_FSIZE, size) >= size) {}
    ~FileSizeAllowance() {
        const rlimit limit{before_, hard_limit(RLIMIT_FSIZE)};
        if (before_ != RLIM_INFINITY) setrlimit(RLIMIT_FSIZE, &limit);
    }
    FileSizeAllowance(const FileSizeAllowance&) = delete;
    FileSizeAllowance& operator=(const FileSizeAllowance&) = delete;

    explicit operator bool() const { return suffices_; }

private:
    rlim_t before_ = soft_limit(RLIMIT_FSIZE);
    bool suffices_;
};

}  // namespace quietus
