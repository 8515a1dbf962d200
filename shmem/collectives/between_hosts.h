// The algorithms that move large data among the hosts' leaders. `delivery` is what `Group::begin` chose.
#pragma once

#include "shmem/collectives/group.h"

namespace quietus {

// Transfers among the members of a group. Those between two PEs match in the order in which they are started.
class Exchange {
public:
    explicit Exchange(Group& group) : group_(group) {}

    void send(int pe, const void* data, size_t bytes) {
        group_.fabric().messages().send(transfers_, pe, mix(group_.id(), group_.fabric().own_pe()), data, bytes);
    }
    void receive(int pe, void* data, size_t bytes) {
        group_.fabric().messages().receive(transfers_, pe, mix(group_.id(), pe), data, bytes);
    }
    void await() { transfers_.await(); }

private:
    Group& group_;
    spml::Request transfers_;
};

// Between hosts, a reduction needs room for what it receives. Taking it in pieces bounds that.
template <class Visit>
void for_each_piece(const Reduction& whole, Visit visit) {
    constexpr size_t largest_piece = 16 * mebibyte;
    const size_t unit = whole.bytes / whole.count;
    for (size_t offset = 0; offset < whole.bytes; offset += largest_piece) {
        const size_t bytes = std::min(largest_piece, whole.bytes - offset);
        visit(offset, Reduction{whole.fold, bytes / unit, bytes});
    }
}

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
