// Every four bytes of symmetric memory have a cell, which names their history: the accesses that a later one could
// still race with. Equal histories are stored once, so a cell is no larger than what it stands for.
#pragma once

#include <span>

#include "races/memory/pool.h"
#include "races/model/access.h"

namespace quietus::races {

// A generation, a slot, and a bit for "holds a bulk write". 0 is the empty history, and so is one that was collected.
using Cell = uint32_t;
inline constexpr size_t cell_bytes = sizeof(Cell);

// One PE's histories, in the shared file. The caller holds that PE's lock.
class Histories {
public:
    static bool holds_bulk_write(Cell cell) { return (cell & 1) != 0; }

    std::span<const Access> at(Pool& pool, Cell cell);
    Cell intern(Pool& pool, std::span<const Access> accesses);

    bool wants_collection() const { return bytes_ > std::max(threshold_, least_threshold); }
    // A collection marks each cell and then sweeps. False for a cell whose history is gone.
    bool mark(Cell cell);
    // Returns whether the memory limit made it forget histories that were still in use.
    bool sweep(Pool& pool, size_t shadow_bytes);

private:
    struct Slot {
        Pool::Block accesses;
        uint32_t next;  // in its hash chain, or among the free slots
        uint16_t count;
        uint8_t generation;
        bool is_marked : 1;
        bool is_recent : 1;  // a thread may be about to store it in a cell
    };
    static constexpr size_t slot_count = size_t{1} << 23;
    static constexpr size_t least_threshold = 128 * kibibyte;

    Slot* slot_of(Cell cell);
    uint32_t& chain_of(std::span<const Access> accesses);
    void free_slot(Pool& pool, uint32_t index);

    size_t bytes_;
    size_t threshold_;
    uint32_t last_slot_;
    uint32_t first_free_;
    uint32_t extra_chain_bits_;
    uint32_t collections_;
    std::array<uint32_t, slot_count> chains_;
    std::array<Slot, slot_count> slots_;
};

}  // namespace quietus::races
