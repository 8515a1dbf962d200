#include "shmem/collectives/transfers.h"

#include <array>
#include <memory>

namespace quietus {
namespace {

constexpr size_t pieces_in_flight = 3;

}  // namespace

void Transfers::send(spml::Request& request, int pe, std::span<const char> data) {
    const uint64_t tag = mix(group_.id(), group_.fabric().own_pe());
    group_.fabric().messages().send(request, pe, tag, data.data(), data.size());
}

void Transfers::receive(spml::Request& request, int pe, std::span<char> room) {
    group_.fabric().messages().receive(request, pe, mix(group_.id(), pe), room.data(), room.size());
}

void Transfers::send_one_way(int pe, std::span<const char> data) {
    const size_t head = group_.fabric().messages().head_of(data.size());
    send(pe, data.subspan(head));
    send(pe, data.first(head));
}

void Transfers::receive_one_way(int pe, std::span<char> room) {
    const size_t head = group_.fabric().messages().head_of(room.size());
    receive(pe, room.subspan(head));
    receive(pe, room.first(head));
}

// The pieces take turns in `room`, if that is too small for them all.
void Transfers::pipeline(int to, std::span<const char> data, int from, size_t bytes, std::span<char> room, Use use) {
    const auto count = [](size_t size) { return (size + piece_size - 1) / piece_size; };
    const auto length = [](size_t piece, size_t size) { return std::min(piece_size, size - piece * piece_size); };
    const auto incoming = [&](size_t piece) {
        return room.subspan(piece * piece_size % room.size(), length(piece, bytes));
    };
    const size_t sends = count(data.size());
    const size_t receives = count(bytes);
    std::array<spml::Request, pieces_in_flight> requests;
    for (size_t piece = 0; piece < std::max(sends, receives) + pieces_in_flight; piece++) {
        spml::Request& request = requests[piece % pieces_in_flight];
        if (piece >= pieces_in_flight) {
            request.await(spml::Switch::allowed);
            if (const size_t done = piece - pieces_in_flight; done < receives) use(done * piece_size, incoming(done));
        }
        if (piece < receives) receive(request, from, incoming(piece));
        if (piece < sends) send(request, to, data.subspan(piece * piece_size, length(piece, data.size())));
    }
}

void Transfers::send_and_receive(int to, std::span<const char> data, int from, std::span<char> room) {
    pipeline(to, data, from, room.size(), room, [](size_t, std::span<const char>) {});
}

void Transfers::send_and_use(int to, std::span<const char> data, int from, size_t bytes, Use use) {
    const size_t size = std::min(bytes, pieces_in_flight * piece_size);
    const std::unique_ptr<char[]> room(new char[size]);
    pipeline(to, data, from, bytes, {room.get(), size}, use);
}

}  // namespace quietus
