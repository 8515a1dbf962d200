// What could end a PE's wait although every other PE is blocked too.
#pragma once

#include <cstdint>
#include <span>

namespace quietus {

enum class Waker : uint8_t {
    none,
    signal_handler,  // counts only in a job that waits on a variable, since a handler takes no part in a collective
    mpi,             // likewise, for its one-sided operations
    thread,
    timer,
    child,
    transfer,
};

// "has a timer running"
const char* describe(Waker waker);

// From now on, notices descendants that share the symmetric heap, even when they are nobody's children any more.
void track_forks();

class WakerSearch {
public:
    // `waiting` are the IDs of the threads that are blocked in the library. Finds anything but a transfer.
    Waker find(std::span<const int> waiting);

private:
    bool other_threads_stay_idle(std::span<const int> waiting);

    uint64_t idle_threads_ = 0;  // a hash of who they were at the last search, and of how often each had slept
};

}  // namespace quietus
