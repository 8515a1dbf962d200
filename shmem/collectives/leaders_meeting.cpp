// The part of a meeting that the hosts' leaders hold among themselves, by recursive doubling. Each message starts with
// the signature, and no data is used before that has been compared.
#include "common/base/packing.h"
#include "common/ending/failure.h"
#include "shmem/collectives/group.h"
#include "spml/memory.h"

namespace quietus {
namespace {

// The hosts that a message speaks for: two runs, each from `first` up to `end`.
struct HostRun {
    int first = 0;
    int end = 0;
};
using Origin = std::array<HostRun, 2>;

// Calls `send` and `receive`, with the other host and the message's origin, until this host has heard from all.
template <class Send, class Receive>
void double_recursively(const HostLayout& layout, const Send& send, const Receive& receive) {
    const int own = layout.own_host();
    const int paired = layout.paired();
    const auto only = [](int host) { return Origin{{{host, host + 1}, {}}}; };
    const auto all_but = [&](int host) { return Origin{{{0, host}, {host + 1, layout.size()}}}; };
    const auto block_of = [&](int host, int width) {
        const int first = host & -width;
        const auto represented = [&](int by) { return std::min(by + paired, layout.size()); };
        return Origin{{{first, first + width}, {represented(first), represented(first + width)}}};
    };

    if (own >= paired) {
        send(own - paired, only(own));
        return receive(own - paired, all_but(own));
    }
    const bool represents = own + paired < layout.size();
    if (represents) receive(own + paired, only(own + paired));
    for (int distance = 1; distance < paired; distance *= 2) {
        send(own ^ distance, block_of(own, distance));
        receive(own ^ distance, block_of(own ^ distance, distance));
    }
    if (represents) send(own + paired, all_but(own + paired));
}

}  // namespace

// Both partners fold the lower host's data first, so all get the same bits.
void Group::meet_leaders_and_fold(const Signature& signature, const Reduction& reduction, char* data) {
    const int own = hosts().own_host();
    const auto send = [&](int host, const Origin&) { send_to_leader(host, signature, {data, reduction.bytes}, {}); };
    const auto fold_in = [&](int host, const Origin&) {
        const std::string message = receive_from_leader(host, signature, reduction.bytes);
        const char* theirs = message.data() + sizeof signature;
        if (own >= hosts().paired()) {
            spml::copy(data, theirs, reduction.bytes);  // the result, from its representative
        } else if (reduction.fold != nullptr) {
            reduction.fold(data, host < own ? theirs : data, host < own ? data : theirs, reduction.count);
        }
    };
    double_recursively(hosts(), send, fold_in);
}

void Group::meet_leaders_and_gather(const Signature& signature, char* buffer, FunctionRef<size_t(int)> offset) {
    const auto part = [&](HostRun run) {
        return std::string_view(buffer + offset(run.first), offset(run.end) - offset(run.first));
    };
    const auto send = [&](int host, const Origin& origin) {
        send_to_leader(host, signature, part(origin[0]), part(origin[1]));
    };
    const auto take_in = [&](int host, const Origin& origin) {
        const size_t bytes = part(origin[0]).size() + part(origin[1]).size();
        const std::string message = receive_from_leader(host, signature, bytes);
        size_t at = sizeof signature;
        for (const HostRun run : origin) at += message.copy(buffer + offset(run.first), part(run).size(), at);
    };
    double_recursively(hosts(), send, take_in);
}

// In the step for each bit, partners swap the blocks whose first and last host differ in that bit. So a block keeps its
// place in `held`, which those bits give, all along its way. With 3 hosts, only 0 and 1 are paired, and 0 represents 2:
// the way from 0 to 1 then also carries the block from 2 to 1. So each way has room for four blocks.
void Group::meet_leaders_and_swap(const Signature& signature, char* blocks, size_t block_size) {
    const int size = hosts().size();
    const int own = hosts().own_host();
    const int paired = hosts().paired();
    const size_t kinds = size == paired ? 1 : 2;
    const size_t way_size = kinds * kinds * block_size;
    const std::unique_ptr<char[]> held(new char[paired * way_size]());
    const auto place = [&](int from, int to) {
        return &held[(from ^ to) % paired * way_size + (from / paired * kinds + to / paired) * block_size];
    };
    const auto ahead = [&](int host, int distance) { return (host + distance + size) % size; };
    // What a message between this host and `other` holds. If one represents the other, it is all the blocks from
    // the represented host, or all those for it.
    const auto for_each_part = [&](int other, bool is_sent, FunctionRef<void(char*, size_t)> visit) {
        const int represented = std::max(own, other);
        const bool is_from_represented = (represented == own) == is_sent;
        for (int distance = 0; represented >= paired && distance < size; distance++) {
            visit(is_from_represented ? place(represented, ahead(represented, distance))
                                      : place(ahead(represented, -distance), represented),
                  block_size);
        }
        for (int way = 0; represented < paired && way < paired; way++) {
            if ((way & (own ^ other)) != 0) visit(&held[way * way_size], way_size);
        }
    };
    const auto send = [&](int host, const Origin&) {
        std::string data;
        for_each_part(host, true, [&](char* part, size_t bytes) { data.append(part, bytes); });
        send_to_leader(host, signature, data, {});
    };
    const auto take_in = [&](int host, const Origin&) {
        const size_t message_size = std::max(own, host) >= paired ? size * block_size : paired / 2 * way_size;
        const std::string message = receive_from_leader(host, signature, message_size);
        size_t at = sizeof signature;
        for_each_part(host, false, [&](char* part, size_t bytes) { at += message.copy(part, bytes, at); });
    };
    for (int d = 0; d < size; d++) std::memcpy(place(own, ahead(own, d)), blocks + d * block_size, block_size);
    double_recursively(hosts(), send, take_in);
    for (int d = 0; d < size; d++) std::memcpy(blocks + d * block_size, place(ahead(own, -d), own), block_size);
}

void Group::send_to_leader(int host, const Signature& signature, std::string_view data, std::string_view more_data) {
    std::string message;
    message.reserve(sizeof signature + data.size() + more_data.size());
    message.append(bytes_of(signature)).append(data).append(more_data);
    fabric_.messages().post(hosts().leader(host), mix(id_, fabric_.own_pe()), std::move(message),
                            spml::Messages::Kind::collective);
}

std::string Group::receive_from_leader(int host, const Signature& signature, size_t bytes) {
    const int pe = hosts().leader(host);
    std::optional<std::string> message;
    const uint64_t tag = mix(id_, pe);
    await_pe(pe, [&] { return message || (message = fabric_.messages().take(tag)); });
    const auto theirs = Unpacker(*message).value<Signature>();
    if (!signature.is_identical(theirs)) compare(signature, theirs, pe, host);
    if (message->size() != sizeof signature + bytes) fail("refused a malformed message from PE %d", pe);
    return std::move(*message);
}

}  // namespace quietus
