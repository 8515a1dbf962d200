// A thread's copy of the thread-local data is taken out of its stack, and a program may have more of it than that.
#pragma once

#include <cstddef>

namespace quietus {

// While it exists, new threads get their usual stack on top of that data. So do those that UCX and PMIx start.
class StackRoom {
public:
    StackRoom();
    ~StackRoom();
    StackRoom(const StackRoom&) = delete;
    StackRoom& operator=(const StackRoom&) = delete;

private:
    size_t usual_size_;
};

}  // namespace quietus
