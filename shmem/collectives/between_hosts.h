// The algorithms that move large data among the hosts' leaders. `delivery` is what `Group::begin` chose.
#pragma once

#include <span>

#include "shmem/collectives/group.h"

namespace quietus {

// The root's buffer is only read.
void broadcast_between_hosts(Group& group, const Signature& signature, Delivery delivery, char* buffer);

// Each host has its own part of `buffer`, from `offset(host)` to `offset(host + 1)`, and gets the others'.
void gather_between_hosts(Group& group, const Signature& signature, Delivery delivery, char* buffer,
                          FunctionRef<size_t(int)> offset);

// `source` may be `dest`.
void reduce_between_hosts(Group& group, const Signature& signature, Delivery delivery, char* dest, const char* source,
                          const Reduction& reduction);

// Every member sends to and receives from each member on another host. The functions give the bytes for a rank.
void transfer_pairwise(Group& group, FunctionRef<std::span<const char>(int)> outgoing,
                       FunctionRef<std::span<char>(int)> incoming);

// On entry, block d of `blocks` is for the host d places ahead. On return it is from the host d places behind.
void rotate_between_hosts(Group& group, char* blocks, size_t block_size);

}  // namespace quietus
