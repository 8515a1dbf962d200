#include "spml/memory/segments.h"

#include <fcntl.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstring>

#include "common/ending/failure.h"
#include "common/output/message.h"
#include "spml/memory/direct.h"

namespace quietus::spml {
namespace {

// Registrations reach this far beyond a block, and so may a program's transfers, by a little.
constexpr size_t heap_margin = 32 * mebibyte;

// Of a heap, only the first page is accessible.
Mapping map_segment(unsigned segment, int file, size_t size, size_t alignment) {
    if (size >= huge_page) alignment = std::max(alignment, huge_page);
    Mapping mapping = Mapping::reserved(file, size, alignment);
    if (mapping && size >= huge_page) madvise(mapping.data(), mapping.size(), MADV_HUGEPAGE);
    if (mapping && !mapping.set_accessible(0, segment == heap_segment ? page_size() : size)) return {};
    return mapping;
}

}  // namespace

Memory::Memory(Machine& machine, const Globals& globals, Descriptor heap_file)
    : machine_(machine),
      heap_file_(std::move(heap_file)),
      mappings_(machine.size()),
      views_(machine.size()),
      own_index_(machine.own_index()) {
    views_[own_index_] = globals.space;
    map_own_heap(machine.board().heap_size);

    if (map_through_proc()) {
        report_unreachable();
    } else {
        machine.board().files_need_sockets = true;
    }
    machine.barrier();
    if (machine.board().files_need_sockets) {
        map_through_sockets();
        report_unreachable();
        machine.barrier();
    }
    machine.sockets() = {};

    unmapped_ = machine.board().unreachable_segments;
    if (!maps(heap_segment)) unmapped_ = ~0U;
    unshared_ = unmapped_;
    for (int member = 0; member < machine.size(); member++) {
        if (machine.members()[member].program != globals.program) unshared_ |= ~(1U << heap_segment);
        for (unsigned segment = 0; segment < max_segments && member != own_index_; segment++) {
            if (maps(segment)) continue;
            views_[member].segments[segment] = {};
            mappings_[member][segment] = {};
        }
    }
}

size_t Memory::heap_alignment(size_t heap_size) {
    return std::clamp(std::bit_floor(heap_size), 16 * mebibyte, gibibyte);
}

void Memory::map_own_heap(size_t size) {
    Mapping& heap = mappings_[own_index_][heap_segment];
    errno = ENOMEM;
    if (size <= largest_segment / 2) {
        // The spare page lets a transfer run a little past the last block, as programs do.
        const size_t mapped = round_up(size, page_size()) + page_size();
        if (resize_memory_file(heap_file_.get(), mapped))
            heap = map_segment(heap_segment, heap_file_.get(), mapped, heap_alignment(size));
    }
    if (!heap) {
        fail("cannot map a symmetric heap of %s: %s; set SHMEM_SYMMETRIC_SIZE lower", readable_size(size).c_str(),
             errno == EFBIG ? "it counts as a file, and is larger than `ulimit -f`" : strerror(errno));
    }
    views_[own_index_].segments[heap_segment] = {heap.data(), page_size()};
}

bool Memory::should_map(int member, unsigned segment) const {
    const std::span<const Member> members = machine_.members();
    return member != own_index_ && own().segments[segment].size != 0 && !mappings_[member][segment] &&
           (segment == heap_segment || members[member].program == members[own_index_].program);
}

void Memory::map_neighbour(int member, unsigned segment, int file) {
    const size_t accessible = own().segments[segment].size;
    const size_t size = segment == heap_segment ? mappings_[own_index_][heap_segment].size() : accessible;
    const Mapping& mapping = mappings_[member][segment] = map_segment(segment, file, size, 0);
    if (mapping) views_[member].segments[segment] = {mapping.data(), accessible};
}

// False if a file cannot be opened, as those of a process in another user namespace cannot.
bool Memory::map_through_proc() {
    for (int member = 0; member < machine_.size(); member++) {
        const Member& neighbour = machine_.members()[member];
        for (unsigned segment = 0; segment < max_segments; segment++) {
            if (neighbour.files[segment] < 0 || !should_map(member, segment)) continue;
            const std::string path = formatted("/proc/%d/fd/%d", neighbour.thread, neighbour.files[segment]);
            const Descriptor file(open(path.c_str(), O_RDWR | O_CLOEXEC));
            if (!file) return false;
            map_neighbour(member, segment, file.get());
        }
    }
    return true;
}

// Slower, as every file goes through one PE.
void Memory::map_through_sockets() {
    static_assert(max_segments <= most_passed_files);
    std::vector<int> offered;
    std::ranges::copy_if(machine_.members()[own_index_].files, std::back_inserter(offered),
                         [](int file) { return file >= 0; });
    const auto take = [&](int member, const std::vector<Descriptor>& files) {
        auto file = files.begin();
        for (unsigned segment = 0; segment < max_segments && file != files.end(); segment++) {
            if (machine_.members()[member].files[segment] < 0) continue;
            if (should_map(member, segment)) map_neighbour(member, segment, file->get());
            ++file;
        }
        machine_.barrier();
    };
    pass_files_around(machine_.sockets(), machine_.size(), own_index_, offered, take);
}

void Memory::report_unreachable() {
    for (int member = 0; member < machine_.size(); member++) {
        for (unsigned segment = 0; segment < max_segments; segment++) {
            if (should_map(member, segment)) machine_.board().unreachable_segments |= 1U << segment;
        }
    }
}

const char* Memory::why_unmapped(unsigned segment) const {
    const std::span<const Member> members = machine_.members();
    const auto any_has = [&](Obstacle obstacle) {
        return std::ranges::count(members, obstacle, &Member::obstacle) != 0;
    };
    if (any_has(Obstacle::setting)) return nullptr;
    if (!maps(heap_segment)) return "the other PEs' heaps could not be mapped; check `ulimit -v`";
    if (any_has(Obstacle::threads)) {
        return "threads were running at init and could not be paused, as a debugger is attached or ptrace is "
               "forbidden; call shmem_init before starting threads, or use shmem_malloc";
    }
    if (any_has(Obstacle::pinned))
        return "a device had pinned memory before init; call shmem_init before MPI_Init, or use shmem_malloc";
    if (any_has(Obstacle::file_limit)) return "shared globals count as a file, and are larger than `ulimit -f`";
    if (!any_has(Obstacle::memory) && members[own_index_].files[segment] < 0)
        return "this static link put it among the C library's data; link dynamically, or use shmem_malloc";
    return "the globals could not be put in shared memory; check `ulimit -v` and `ulimit -n`";
}

bool Memory::fit_heap(size_t used) {
    const Mapping& own_heap = mappings_[own_index_][heap_segment];
    const size_t dumped = std::min(round_up(used, huge_page), own_heap.size());
    madvise(own_heap.data() + std::min(dumped, dumped_), std::max(dumped, dumped_) - std::min(dumped, dumped_),
            dumped > dumped_ ? MADV_DODUMP : MADV_DONTDUMP);
    dumped_ = dumped;

    const size_t before = own().segments[heap_segment].size;
    const size_t after = std::min(round_up(used + heap_margin, heap_margin), own_heap.size());
    if (after == before) return false;
    for (size_t member = 0; member < views_.size(); member++) {
        const Mapping& heap = mappings_[member][heap_segment];
        if (!heap) continue;
        if (!heap.set_accessible(std::min(before, after), std::max(before, after), after > before))
            fail("cannot map %s of the symmetric heap: %s", readable_size(after).c_str(), strerror(errno));
        change_limit(views_[member].segments[heap_segment].size, after);
    }
    return true;
}

void Memory::discard() {
    for (size_t member = 0; member < views_.size(); member++) {
        for (unsigned segment = 0; segment < max_segments; segment++) {
            mappings_[member][segment].discard(views_[member].segments[segment].size);
        }
    }
    heap_file_ = {};
}

}  // namespace quietus::spml
