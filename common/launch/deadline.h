// A time limit that is carried through several waits. Async-signal-safe.
#pragma once

#include <algorithm>
#include <chrono>

namespace quietus {

class Deadline {
public:
    static Deadline never() { return Deadline(-1); }
    explicit Deadline(int milliseconds)
        : unlimited_(milliseconds < 0), end_(Clock::now() + std::chrono::milliseconds(milliseconds)) {}

    // As `poll` takes it: -1 for no limit.
    int remaining_ms() const {
        if (unlimited_) return -1;
        return std::max(0, static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(end_ - Clock::now()).count()));
    }
    bool passed() const { return remaining_ms() == 0; }

private:
    using Clock = std::chrono::steady_clock;

    bool unlimited_;
    Clock::time_point end_;
};

}  // namespace quietus
