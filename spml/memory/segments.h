// This PE's symmetric segments, and its neighbours' as far as they are mapped here.
#pragma once

#include <vector>

#include "spml/memory/machine.h"

namespace quietus::spml {

class Memory {
public:
    // Every member of the machine calls it. They agree on which segments are shared: all map one, or none uses it.
    Memory(Machine& machine, const Globals& globals, Descriptor heap_file);

    const AddressSpace& own() const { return views_[own_index_]; }
    // By index among the machine's members.
    const AddressSpace& view(int member) const { return views_[member]; }
    bool shares(unsigned segment) const { return (unshared_ >> segment & 1) == 0; }
    bool shares_everything() const { return unshared_ == 0; }

    // What the heap's base is aligned to on every PE, when the smallest heap has `heap_size` bytes.
    static size_t heap_alignment(size_t heap_size);
    // The heap's first `bytes` go into core dumps.
    void note_heap_use(size_t bytes);
    void discard();

private:
    void map_own_heap(size_t size);
    uint32_t map_neighbour(const Member& neighbour, const Member& self, AddressSpace& view);

    Descriptor heap_file_;
    std::vector<Mapping> mappings_;
    std::vector<AddressSpace> views_;
    int own_index_;
    uint32_t unshared_ = 0;
    size_t dumped_ = 0;
};

}  // namespace quietus::spml
