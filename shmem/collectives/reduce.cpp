#include "shmem/collectives/algorithms.h"
#include "shmem/collectives/between_hosts.h"
#include "shmem/collectives/exposed.h"
#include "shmem/collectives/transfers.h"

namespace quietus::collectives {
namespace {

// A stretch of this size stays in the first-level cache while all the members' parts are folded into it.
constexpr size_t stretch_size = 8 * kibibyte;
using Stretch = std::array<char, stretch_size>;

// The buffers of the members on this host. Each member works on a slice of its own across all of them, so it reads and
// writes as many bytes as one buffer has, however many members there are, and `dest` may be `source`.
class HostBuffers {
public:
    HostBuffers(Group& group, const Signature& signature, void* dest, const void* source, const Reduction& reduction)
        : group_(group),
          reduction_(reduction),
          source_(group, source, reduction.bytes, Exposed::Contents::needed),
          dest_(group, dest, reduction.bytes, Exposed::Contents::ignored) {
        store_bytes(group.outbox(), std::array{source_.place(), dest_.place()});
        delivery_ = group.begin(signature, reduction.bytes);
    }

    // Valid until the next meeting.
    const char* source(int index) const { return load_bytes<Place>(group_.posted(index)).reach(group_, index); }
    char* dest(int index) const { return load_bytes<Place>(group_.posted(index) + sizeof(Place)).reach(group_, index); }
    const Exposed& own_dest() const { return dest_; }
    Delivery delivery() const { return delivery_; }

    // Calls `visit(offset, bytes, count)` for each stretch of this member's slice.
    template <class Visit>
    void for_each_stretch(Visit visit) const {
        const size_t unit = reduction_.bytes / reduction_.count;
        const size_t slice = round_up((reduction_.bytes + group_.local_size() - 1) / group_.local_size(), line_pair);
        const size_t end = std::min(slice * (group_.own_index() + 1), reduction_.bytes);
        for (size_t offset = slice * group_.own_index(); offset < end; offset += stretch_size) {
            const size_t bytes = std::min(stretch_size, end - offset);
            visit(offset, bytes, bytes / unit);
        }
    }

private:
    Group& group_;
    const Reduction& reduction_;
    Exposed source_;
    Exposed dest_;
    Delivery delivery_{};
};

// Folds this member's slice into the first `receivers` destinations.
void fold_slice(const Group& group, const HostBuffers& buffers, Fold fold, int receivers) {
    const int last = group.local_size() - 1;
    buffers.for_each_stretch([&](size_t offset, size_t bytes, size_t count) {
        alignas(cache_line) Stretch partial;
        char* result = buffers.dest(0) + offset;
        const char* folded = buffers.source(0) + offset;
        for (int index = 1; index <= last; index++) {
            char* into = index == last ? result : partial.data();
            fold(into, folded, buffers.source(index) + offset, count);
            folded = into;
        }
        for (int index = last == 0 ? 0 : 1; index < receivers; index++)
            std::memmove(buffers.dest(index) + offset, folded, bytes);
    });
}

// `term(rank)` is that member's data.
template <class Term>
void sum_up_to_own_rank(const Group& group, const Signature& signature, void* dest, const Reduction& reduction,
                        const Term& term) {
    const int terms = group.rank() + (signature.kind == Collective::inscan ? 1 : 0);
    if (terms == 0) return static_cast<void>(std::memset(dest, 0, reduction.bytes));
    spml::copy(dest, term(0), reduction.bytes);
    for (int rank = 1; rank < terms; rank++) reduction.fold(dest, dest, term(rank), reduction.count);
}

void scan_small(Group& group, const Signature& signature, void* dest, const void* source, const Reduction& reduction) {
    const size_t bytes = reduction.bytes;
    if (group.spans_hosts()) {
        alignas(16) std::array<char, Group::inline_capacity> all;
        merge(group, signature, all.data(), bytes * group.size(), source, bytes * group.rank(), bytes);
        return sum_up_to_own_rank(group, signature, dest, reduction, [&](int rank) { return &all[rank * bytes]; });
    }
    spml::copy(group.outbox(), source, bytes);
    group.meet(signature);
    sum_up_to_own_rank(group, signature, dest, reduction, [&](int rank) { return group.posted(rank); });
}

void scan_on_host(Group& group, const Signature& signature, void* dest, const void* source,
                  const Reduction& reduction) {
    const HostBuffers buffers(group, signature, dest, source, reduction);
    buffers.for_each_stretch([&](size_t offset, size_t bytes, size_t count) {
        alignas(cache_line) std::array<Stretch, 2> sums;
        std::memset(sums[1].data(), 0, bytes);
        for (int index = 0; index < group.size(); index++) {
            char* with = sums[index % 2].data();
            const char* without = sums[1 - index % 2].data();
            if (index == 0) {
                std::memcpy(with, buffers.source(0) + offset, bytes);
            } else {
                reduction.fold(with, without, buffers.source(index) + offset, count);
            }
            std::memcpy(buffers.dest(index) + offset, signature.kind == Collective::inscan ? with : without, bytes);
        }
    });
    group.meet_locally();
    buffers.own_dest().copy_back(dest);
}

// A scan needs room for what it receives. Taking it in pieces bounds that.
template <class Visit>
void for_each_piece(const Reduction& whole, Visit visit) {
    constexpr size_t largest_piece = 16 * mebibyte;
    const size_t unit = whole.bytes / whole.count;
    for (size_t offset = 0; offset < whole.bytes; offset += largest_piece) {
        const size_t bytes = std::min(largest_piece, whole.bytes - offset);
        visit(offset, Reduction{whole.fold, bytes / unit, bytes});
    }
}

// The sum runs in rank order, which need not follow the hosts, so all members take part: each step doubles the number
// of ranks that a sum covers.
void scan_across_hosts(Group& group, const Signature& signature, void* dest, const void* source,
                       const Reduction& reduction) {
    const size_t bytes = reduction.bytes;
    std::vector<char> inclusive(static_cast<const char*>(source), static_cast<const char*>(source) + bytes);
    std::vector<char> earlier(bytes);
    std::memset(dest, 0, bytes);
    Transfers transfers(group);
    const int rank = group.rank();
    for (int distance = 1; distance < group.size(); distance *= 2) {
        if (rank >= distance) transfers.receive(group.members().pe(rank - distance), earlier);
        if (rank + distance < group.size()) transfers.send(group.members().pe(rank + distance), inclusive);
        transfers.await();
        if (rank < distance) continue;
        reduction.fold(inclusive.data(), earlier.data(), inclusive.data(), reduction.count);
        if (signature.kind == Collective::exscan) reduction.fold(dest, earlier.data(), dest, reduction.count);
    }
    if (signature.kind == Collective::inscan) std::memcpy(dest, inclusive.data(), bytes);
}

}  // namespace

void reduce_large(Group& group, const Signature& signature, void* dest, const void* source,
                  const Reduction& reduction) {
    const HostBuffers buffers(group, signature, dest, source, reduction);
    if (!group.spans_hosts()) {
        fold_slice(group, buffers, reduction.fold, group.local_size());
        group.meet_locally();
        return buffers.own_dest().copy_back(dest);
    }
    char* leaders_dest = buffers.dest(0);
    const char* host_result = group.local_size() == 1 ? buffers.source(0) : leaders_dest;
    if (group.local_size() > 1) fold_slice(group, buffers, reduction.fold, 1);
    group.meet_locally();
    if (group.is_leader())
        reduce_between_hosts(group, signature, buffers.delivery(), leaders_dest, host_result, reduction);
    group.meet_locally();
    if (dest != leaders_dest) std::memcpy(dest, leaders_dest, reduction.bytes);
    group.meet_locally();
}

void scan(Group& group, const Signature& signature, void* dest, const void* source, const Reduction& reduction) {
    if (reduction.bytes == 0) return group.meet(signature);
    if (reduction.bytes * (group.spans_hosts() ? group.size() : 1) <= Group::inline_capacity)
        return scan_small(group, signature, dest, source, reduction);
    if (group.spans_hosts()) {
        group.meet(signature);
        return for_each_piece(reduction, [&](size_t offset, const Reduction& piece) {
            scan_across_hosts(group, signature, static_cast<char*>(dest) + offset,
                              static_cast<const char*>(source) + offset, piece);
        });
    }
    scan_on_host(group, signature, dest, source, reduction);
}

}  // namespace quietus::collectives
