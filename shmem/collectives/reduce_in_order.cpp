// Reductions with the program's own operation, which need not commute. Ranks need not follow hosts, so the operands are
// brought together first and then combined from left to right. The result does not depend on where the members are.
#include <cstdlib>

#include "common/ending/failure.h"
#include "common/output/message.h"
#include "shmem/collectives/algorithms.h"

namespace quietus::collectives {
namespace {

// One part from each member, side by side.
class Operands {
public:
    // A type's alignment divides its size.
    Operands(const Group& group, size_t count, size_t element_size) : members_(group.size()), size_(element_size) {
        const size_t alignment = std::max(element_size & -element_size, alignof(std::max_align_t));
        const size_t bytes = round_up(members_ * count * element_size, alignment);
        data_.reset(static_cast<char*>(std::aligned_alloc(alignment, bytes)));
        if (data_ == nullptr) fail("out of memory for %s of operands", readable_size(bytes).c_str());
    }

    char* data() const { return data_.get(); }
    // The parts have `count` elements each, and the result replaces the first.
    bool fold(size_t count, Combine combine) const {
        for (size_t rank = 1; rank < members_ && count != 0; rank++) {
            if (!combine(data(), data() + rank * count * size_, count)) return false;
        }
        return true;
    }

private:
    size_t members_;
    size_t size_;
    std::unique_ptr<char, decltype(&std::free)> data_{nullptr, std::free};
};

bool reduce_on_every_member(Group& group, const Signature& signature, void* dest, const void* source, size_t size,
                            Combine combine) {
    const Operands operands(group, signature.bytes / size, size);
    fcollect(group, signature, operands.data(), source);
    if (!operands.fold(signature.bytes / size, combine)) return false;
    std::memcpy(dest, operands.data(), signature.bytes);
    return true;
}

// Each member folds one slice. One that fails leaves a gap in the result, which tells the others.
bool reduce_by_slices(Group& group, char* dest, const char* source, size_t count, size_t size, const Operands& operands,
                      Combine combine) {
    const auto start = [&](int rank) { return count * rank / group.size() * size; };
    std::vector<size_t> sizes(group.size());
    for (int rank = 0; rank < group.size(); rank++) sizes[rank] = start(rank + 1) - start(rank);
    const size_t own_bytes = sizes[group.rank()];
    const auto room = [&](size_t) -> void* { return operands.data(); };
    const auto slice_for = [&](int rank) -> const void* { return source + start(rank); };
    exchange_parts(group, {Collective::later_step}, room, slice_for, sizes);

    const size_t folded = operands.fold(own_bytes / size, combine) ? own_bytes : 0;
    size_t arrived = 0;
    const auto dest_for = [&](size_t total) -> void* { return arrived = total, dest; };
    collect(group, {Collective::later_step}, dest_for, operands.data(), folded);
    return arrived == count * size;
}

}  // namespace

bool reduce_in_order(Group& group, const Signature& signature, void* dest, const void* source, size_t element_size,
                     Combine combine) {
    // Agreeing on slices would move about this much for each member.
    constexpr size_t negligible = 64;
    const size_t bytes = signature.bytes;
    if (bytes == 0) return group.meet(signature), true;
    if (bytes <= std::max(negligible, 64 * kibibyte / group.size()))
        return reduce_on_every_member(group, signature, dest, source, element_size, combine);

    // Pieces bound the memory for operands.
    const size_t count = bytes / element_size;
    const size_t piece = std::min(count, std::max<size_t>(2 * mebibyte / element_size, group.size()));
    group.meet(signature);
    const Operands operands(group, (piece + group.size() - 1) / group.size(), element_size);
    for (size_t first = 0; first < count; first += piece) {
        const size_t offset = first * element_size;
        if (!reduce_by_slices(group, static_cast<char*>(dest) + offset, static_cast<const char*>(source) + offset,
                              std::min(piece, count - first), element_size, operands, combine))
            return false;
    }
    return true;
}

}  // namespace quietus::collectives
