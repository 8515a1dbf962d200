// The collectives, on bytes. Arguments have been checked, and `signature.bytes` is what one PE contributes or gets.
// Small data travels with a meeting. Large data is read in place on a host, and by the leaders between hosts.
#pragma once

#include "shmem/collectives/group.h"
#include "spml/memory.h"

namespace quietus::collectives {

// The root's `dest` is written only if the group is a team.
void broadcast(Group& group, const Signature& signature, void* dest, const void* source);

void fcollect(Group& group, const Signature& signature, void* dest, const void* source);
// `dest_for` is given the total size once that is known.
void collect(Group& group, const Signature& signature, FunctionRef<void*(size_t)> dest_for, const void* source,
             size_t bytes);

void alltoall(Group& group, const Signature& signature, void* dest, const void* source);
// Strides are in bytes.
void alltoall_strided(Group& group, const Signature& signature, void* dest, const void* source, size_t element_size,
                      size_t dest_stride, size_t source_stride);

// `sizes` holds the bytes for each member, and then those from each. False if any member has too little room.
bool exchange(Group& group, const Signature& signature, void* dest, size_t capacity, const void* source,
              std::vector<size_t>& sizes);
// The same for parts that lie anywhere. `dest_for` is given the total that arrives, and returns null if it has no room.
bool exchange_parts(Group& group, const Signature& signature, FunctionRef<void*(size_t)> dest_for,
                    FunctionRef<const void*(int rank)> part_for, std::vector<size_t>& sizes);

void reduce_large(Group& group, const Signature& signature, void* dest, const void* source, const Reduction& reduction);
[[gnu::always_inline]] inline void reduce(Group& group, const Signature& signature, void* dest, const void* source,
                                          const Reduction& reduction) {
    if (reduction.bytes > Group::inline_capacity) [[unlikely]] {
        return reduce_large(group, signature, dest, source, reduction);
    }
    spml::copy(group.outbox(), source, reduction.bytes);
    group.meet_and_fold(signature, reduction, dest, source);
}
// Sets left[i] to left[i] op right[i]. False if that has failed.
using Combine = FunctionRef<bool(void* left, const void* right, size_t count)>;
// Combines the members' elements from left to right. False if `dest` is not valid, because a combination has failed.
bool reduce_in_order(Group& group, const Signature& signature, void* dest, const void* source, size_t element_size,
                     Combine combine);
// Inclusive or exclusive, by the signature.
void scan(Group& group, const Signature& signature, void* dest, const void* source, const Reduction& reduction);

// Whether `flag` is set on any member.
bool any(Group& group, const Signature& signature, bool flag);

// A meeting that gives everyone `total` bytes, of which each member may supply a part.
void merge(Group& group, const Signature& signature, void* result, size_t total, const void* part, size_t offset,
           size_t bytes);

}  // namespace quietus::collectives
