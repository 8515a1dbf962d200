#include "spml/memory/segments.h"

#include <fcntl.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstring>

#include "common/failure.h"
#include "common/message.h"

namespace quietus::spml {
namespace {

constexpr size_t huge_page = 2 * mebibyte;

Mapping map_segment(int file, size_t size, size_t alignment) {
    Mapping mapping = Mapping::shared(file, size, size >= huge_page ? std::max(alignment, huge_page) : alignment);
    if (mapping && size >= huge_page) madvise(mapping.data(), mapping.size(), MADV_HUGEPAGE);
    return mapping;
}

}  // namespace

Memory::Memory(Machine& machine, const Globals& globals, Descriptor heap_file)
    : heap_file_(std::move(heap_file)), views_(machine.size()), own_index_(machine.own_index()) {
    views_[own_index_] = globals.space;
    map_own_heap(machine.board().heap_size);

    uint32_t unreachable = 0;
    for (int member = 0; member < machine.size(); member++) {
        if (member == own_index_) continue;
        unreachable |= map_neighbour(machine.members()[member], machine.members()[own_index_], views_[member]);
    }
    machine.board().unreachable_segments |= unreachable;
    machine.barrier();

    unshared_ = machine.board().unreachable_segments;
    if (!shares(heap_segment)) unshared_ = ~0U;
    for (int member = 0; member < machine.size(); member++) {
        for (unsigned segment = 0; segment < max_segments && member != own_index_; segment++) {
            if (!shares(segment)) views_[member].segments[segment] = {};
        }
    }
    if (!shares(heap_segment)) mappings_.resize(1);
}

size_t Memory::heap_alignment(size_t heap_size) {
    return std::clamp(std::bit_floor(heap_size), 16 * mebibyte, gibibyte);
}

void Memory::map_own_heap(size_t size) {
    errno = ENOMEM;
    if (size <= largest_segment / 2) {
        // The spare page lets a transfer run a little past the last block, as programs do.
        const size_t mapped = round_up(size, page_size()) + page_size();
        if (ftruncate(heap_file_.get(), static_cast<off_t>(mapped)) == 0) {
            mappings_.push_back(map_segment(heap_file_.get(), mapped, heap_alignment(size)));
        }
    }
    if (mappings_.empty() || !mappings_[0]) {
        fail("cannot map a symmetric heap of %s: %s; set SHMEM_SYMMETRIC_SIZE lower", readable_size(size).c_str(),
             strerror(errno));
    }
    views_[own_index_].segments[heap_segment] = {mappings_[0].data(), mappings_[0].size()};
}

// Returns a bit for each segment that it could not map.
uint32_t Memory::map_neighbour(const Member& neighbour, const Member& self, AddressSpace& view) {
    uint32_t unreachable = 0;
    for (unsigned segment = 0; segment < max_segments; segment++) {
        const size_t size = own().segments[segment].size;
        if (size == 0) continue;
        Mapping mapping;
        if (neighbour.files[segment] >= 0 && (segment == heap_segment || neighbour.layout == self.layout)) {
            const std::string path = formatted("/proc/%d/fd/%d", neighbour.thread, neighbour.files[segment]);
            const Descriptor file(open(path.c_str(), O_RDWR | O_CLOEXEC));
            if (file) mapping = map_segment(file.get(), size, 0);
        }
        if (!mapping) {
            unreachable |= 1U << segment;
            continue;
        }
        view.segments[segment] = {mapping.data(), size};
        mappings_.push_back(std::move(mapping));
    }
    return unreachable;
}

void Memory::note_heap_use(size_t bytes) {
    if (bytes <= dumped_) return;
    dumped_ = std::min(round_up(bytes + bytes / 8, mebibyte), mappings_[0].size());
    madvise(mappings_[0].data(), dumped_, MADV_DODUMP);
}

void Memory::discard() {
    for (Mapping& mapping : mappings_) mapping.discard();
    heap_file_ = {};
}

}  // namespace quietus::spml
