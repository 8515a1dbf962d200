// Buffers that the members on a host read and write in place. One that they cannot reach, such as one on the stack,
// is staged in the host's shared table.
#pragma once

#include "shmem/collectives/group.h"

namespace quietus {

// Where a buffer is, in a form that means something to the owner's neighbours.
struct Place {
    char* own = nullptr;
    uint64_t where = 0;  // an Address, or an offset in the table
    bool is_staged = false;

    char* reach(const Group& group, int owner_index) const;
};

class Exposed {
public:
    // A new buffer, of no contents.
    Exposed(const Group& group, size_t bytes) : Exposed(group, nullptr, bytes, Contents::ignored) {}
    enum class Contents { ignored, needed };
    Exposed(const Group& group, const void* buffer, size_t bytes, Contents contents);
    ~Exposed();
    Exposed(const Exposed&) = delete;
    Exposed& operator=(const Exposed&) = delete;

    char* data() const { return place_.own; }
    const Place& place() const { return place_; }
    // Brings the caller's buffer up to date, if it was staged.
    void copy_back(void* buffer) const;

private:
    spml::Arena& arena_;
    size_t bytes_;
    Place place_;
};

}  // namespace quietus
