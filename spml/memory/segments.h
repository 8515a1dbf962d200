// This PE's symmetric segments, and its neighbours' as far as they are mapped here.
#pragma once

#include <vector>

#include "spml/memory/machine.h"

namespace quietus::spml {

inline constexpr size_t huge_page = 2 * mebibyte;

class Memory {
public:
    // Every member of the machine calls it. They agree on which segments are mapped: by all that run the owner's
    // program, or by none.
    Memory(Machine& machine, const Globals& globals, Descriptor heap_file);

    // A heap's span is the part that is accessible now.
    const AddressSpace& own() const { return views_[own_index_]; }
    // By index among the machine's members.
    const AddressSpace& view(int member) const { return views_[member]; }
    bool maps(unsigned segment) const { return (unmapped_ >> segment & 1) == 0; }
    // Whether every member reaches every other's.
    bool shares(unsigned segment) const { return (unshared_ >> segment & 1) == 0; }
    bool shares_everything() const { return unshared_ == 0; }
    // For the user, about a segment that is not mapped. Null if a setting asked for that.
    const char* why_unmapped(unsigned segment) const;

    // What the heap's base is aligned to on every PE, when the smallest heap has `heap_size` bytes.
    static size_t heap_alignment(size_t heap_size);
    // Makes the first `used` bytes of every heap here accessible, and a margin. Returns whether that changed anything.
    bool fit_heap(size_t used);
    int heap_file() const { return heap_file_.get(); }
    void discard();

private:
    void map_own_heap(size_t size);
    bool should_map(int member, unsigned segment) const;
    void map_neighbour(int member, unsigned segment, int file);
    bool map_through_proc();
    void map_through_sockets();
    void report_unreachable();

    Machine& machine_;
    Descriptor heap_file_;
    std::vector<std::array<Mapping, max_segments>> mappings_;
    std::vector<AddressSpace> views_;
    int own_index_;
    uint32_t unmapped_ = 0;
    uint32_t unshared_ = 0;
    size_t dumped_ = 0;
};

}  // namespace quietus::spml
