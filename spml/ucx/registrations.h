// Which memory is registered with UCX, and the table from which other PEs read its keys without this PE's help.
//
// The heap is registered in pieces as it is allocated, since an RDMA device pins all that is registered. Allocation is
// collective, so every PE registers the same pieces in the same order, and knows by its own table which of another's
// keys are still good.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "common/system/descriptor.h"
#include "spml/memory/segments.h"
#include "spml/ucx/context.h"

namespace quietus::spml {

// A segment of globals, or a part of the heap. Those double in size up to `largest`.
struct Piece {
    static constexpr size_t largest = 32 * mebibyte;
    static Piece around(Address address);

    size_t index;  // in the table
    Address start;
    size_t size;  // the segment may end sooner
};

struct KeyEntry {
    // A reader may have caught the entry while it was being written.
    bool is_whole() const { return checksum == digest(); }
    uint64_t digest() const;

    uint64_t checksum;
    uint64_t base;
    uint64_t size;
    uint64_t generation;
    std::array<char, 224> key;
};
// They are read this many at a time, so one round trip brings the keys of the globals and of most heaps.
inline constexpr size_t keys_per_read = largest_copied / sizeof(KeyEntry);

class Registrations {
public:
    Registrations(UcxContext& context, const Machine& machine, const Memory& memory);
    ~Registrations();
    Registrations(const Registrations&) = delete;
    Registrations& operator=(const Registrations&) = delete;

    // For the directory: the table's address, and then its key.
    std::string contact() const;

    // Once the job has chosen native operations. Until then the next two do nothing.
    void register_globals();
    // False if a forked child would then lack some of them.
    bool may_register_globals() const;
    void register_heap(size_t offset, size_t bytes);
    // Returns the part of this free range that is not pinned afterwards.
    HeapRange deregister_heap(HeapRange hole);

    // It changes with each registration, and is zero while the piece has none.
    uint64_t generation(size_t piece) const { return piece < pieces_.size() ? pieces_[piece].generation.load() : 0; }

    // How many of the bytes at `buffer` lie before the end of a registered piece. UCX would register a buffer that
    // spans two of them all over again.
    size_t within_piece(const void* buffer, size_t bytes) const;
    // False if UCX must copy the buffer instead of registering it. It is then read-only, or beyond `ulimit -l`, or
    // another process could take its pages away, which UCX's cache of registrations would not notice.
    bool may_be_registered(const void* buffer, size_t bytes) const;

private:
    struct Registered {
        MemoryHandle* memory = nullptr;
        std::atomic<uint64_t> generation{0};
    };

    void register_piece(const Piece& piece, size_t bytes_to_come);
    bool is_shared(unsigned segment) const;
    bool pinning_breaks_fork() const;
    bool is_shared_by_neighbours(const void* buffer) const;

    UcxContext& context_;
    const Machine& machine_;
    const Memory& memory_;
    std::vector<Registered> pieces_;
    Mapping table_;
    MemoryHandle* table_memory_;
    uint64_t generations_ = 0;
    bool is_active_ = false;
};

}  // namespace quietus::spml
