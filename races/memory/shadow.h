// Checks accesses to one PE's symmetric memory against its cells, and records them there.
#pragma once

#include "common/base/function_ref.h"
#include "races/memory/shared_file.h"

namespace quietus::races {

// A thread's working space.
struct Findings {
    Vector<Race> races;
    Vector<Access> history;
    bool has_forgotten = false;
};

// Holds the PE's lock while it lives.
class Shadow {
public:
    Shadow(const SharedFile& file, int pe, Findings& findings);
    ~Shadow();
    Shadow(const Shadow&) = delete;
    Shadow& operator=(const Shadow&) = delete;

    // All calls on one Shadow are for the same access and viewpoint.
    void record(uint64_t offset, size_t bytes, const Access& access, const Viewpoint& viewpoint);
    // Checks `access` against the bytes, and then forgets their past and gives back the cells' memory.
    void erase(uint64_t offset, size_t bytes, const Access& access, const Viewpoint& viewpoint);
    // A wait has seen the bytes: names each PE whose bulk write may have set them, and notes that it has landed.
    void land_bulk_writes(uint64_t offset, size_t bytes, FunctionRef<void(unsigned pe)> visit);

private:
    Cell follow(Cell from, Access access, const Viewpoint& viewpoint, uint64_t offset);
    void note_race(const Access& earlier, const Access& later, uint64_t offset);
    size_t for_each_used_page(uint64_t start, uint64_t end, FunctionRef<void(uint64_t, uint64_t)> visit);
    void collect();

    struct Step {
        Cell from = 0;
        Cell to = 0;
        uint8_t bytes = 0;
    };

    Zone& zone_;
    Cell* cells_;
    int pe_;
    Findings& findings_;
    std::array<Step, 8> steps_{};
};

}  // namespace quietus::races
