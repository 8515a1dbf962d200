// Transfers among the members of a group, from buffer to buffer. Those between two PEs match in the order in which they
// are started.
#pragma once

#include <span>

#include "shmem/collectives/group.h"

namespace quietus {

class Transfers {
public:
    explicit Transfers(Group& group) : group_(group) {}

    void send(int pe, std::span<const char> data) { send(started_, pe, data); }
    void receive(int pe, std::span<char> room) { receive(started_, pe, room); }
    // Quicker where the two PEs have nothing else to do. Both ends must use them.
    void send_one_way(int pe, std::span<const char> data);
    void receive_one_way(int pe, std::span<char> room);
    void await() { started_.await(spml::Switch::allowed); }

    // These send to one PE while they receive from another, and return when both are over. Long data goes in pieces,
    // a few at a time. If it fits in one, the other end need not use them.
    void send_and_receive(int to, std::span<const char> data, int from, std::span<char> room);
    // The same, but each piece of the `bytes` that come in is only shown to `use`, while the next ones travel.
    using Use = FunctionRef<void(size_t offset, std::span<const char> piece)>;
    void send_and_use(int to, std::span<const char> data, int from, size_t bytes, Use use);
    static bool is_one_piece(size_t bytes) { return bytes <= piece_size; }

private:
    // Each piece costs the messages of a rendezvous. Pieces small enough to go without one are slower: UCX copies them.
    static constexpr size_t piece_size = mebibyte;

    void send(spml::Request& request, int pe, std::span<const char> data);
    void receive(spml::Request& request, int pe, std::span<char> room);
    void pipeline(int to, std::span<const char> data, int from, size_t bytes, std::span<char> room, Use use);

    Group& group_;
    spml::Request started_;
};

}  // namespace quietus
