// Monotonic time. Everything here may be called from a signal handler.
#pragma once

#include <sys/time.h>

#include <cstdint>
#include <ctime>

namespace quietus {

inline constexpr uint64_t microsecond = 1000;
inline constexpr uint64_t millisecond = 1000 * microsecond;
inline constexpr uint64_t second = 1000 * millisecond;

inline uint64_t now() {
    timespec time{};
    clock_gettime(CLOCK_MONOTONIC, &time);
    return static_cast<uint64_t>(time.tv_sec) * second + static_cast<uint64_t>(time.tv_nsec);
}

inline uint64_t from_seconds(double seconds) { return static_cast<uint64_t>(seconds * static_cast<double>(second)); }

inline timespec to_timespec(uint64_t duration) {
    return {static_cast<time_t>(duration / second), static_cast<long>(duration % second)};
}

inline timeval to_timeval(uint64_t duration) {
    return {static_cast<time_t>(duration / second), static_cast<suseconds_t>(duration % second / microsecond)};
}

inline void sleep_for(uint64_t duration) {
    timespec left = to_timespec(duration);
    while (nanosleep(&left, &left) != 0) continue;
}

// For the paths that end a job, where the wait loop may itself be what is stuck.
template <class Done>
bool sleep_until(Done done, uint64_t limit) {
    const uint64_t deadline = now() + limit;
    while (!done()) {
        if (now() >= deadline) return false;
        sleep_for(200 * microsecond);
    }
    return true;
}

}  // namespace quietus
