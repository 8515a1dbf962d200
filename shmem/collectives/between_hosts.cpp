#include "shmem/collectives/between_hosts.h"

#include <bit>

#include "shmem/collectives/transfers.h"

namespace quietus {
namespace {

// The hosts, renumbered to start at `first`.
struct Ring {
    Ring(Group& group, int first)
        : layout(group.hosts()), size(layout.size()), first(first), own((layout.own_host() - first + size) % size) {}
    int pe(int index) const { return layout.leader((index + first + size) % size); }

    const HostLayout& layout;
    int size;
    int first;
    int own;
};

// Bruck's algorithm: the parts that a host holds double at each step. Host 0 gets nothing if it `has_all`.
void all_gather(Transfers& transfers, const Ring& ring, char* buffer, FunctionRef<size_t(int)> offset,
                bool first_has_all) {
    // The parts of `count` hosts: up to the end of the buffer, and from its start.
    const auto ranges = [&](int first, int count) {
        const int end = std::min(first + count, ring.size);
        return std::array{std::span(buffer + offset(first), offset(end) - offset(first)),
                          std::span(buffer, offset(first + count - end))};
    };
    for (int distance = 1; distance < ring.size; distance *= 2) {
        const int count = std::min(distance, ring.size - distance);
        const int ahead = (ring.own + distance) % ring.size;
        const int behind = (ring.own - distance + ring.size) % ring.size;
        const auto out = ranges(ring.own, first_has_all && behind == 0 ? 0 : count);
        const auto in = ranges(ahead, first_has_all && ring.own == 0 ? 0 : count);
        for (const size_t range : {0, 1})
            transfers.send_and_receive(ring.pe(behind), out[range], ring.pe(ahead), in[range]);
    }
}

// A binomial tree from host 0. A subtree of hosts [first, end) gets the bytes that `range` gives for it.
template <class Range>
void send_down_tree(Transfers& transfers, const Ring& ring, char* buffer, Range range) {
    const int span =
        ring.own == 0 ? static_cast<int>(std::bit_ceil(static_cast<unsigned>(ring.size))) : ring.own & -ring.own;
    if (ring.own != 0) {
        const auto [from, to] = range(ring.own, std::min(ring.own + span, ring.size));
        transfers.receive_one_way(ring.pe(ring.own - span), {buffer + from, to - from});
        transfers.await();
    }
    for (int distance = span / 2; distance > 0; distance /= 2) {
        const int child = ring.own + distance;
        if (child >= ring.size) continue;
        const auto [from, to] = range(child, std::min(child + distance, ring.size));
        transfers.send_one_way(ring.pe(child), {buffer + from, to - from});
    }
    transfers.await();
}

// Rabenseifner's algorithm: partners halve what they fold, then retrace their steps to gather the result.
class Reducer {
public:
    Reducer(Group& group, char* dest, const char* source, const Reduction& reduction)
        : transfers_(group),
          ring_(group, 0),
          dest_(dest),
          folded_(source),
          fold_(reduction.fold),
          count_(reduction.count),
          unit_(reduction.bytes / reduction.count),
          paired_(group.hosts().paired()) {}

    void run() {
        const std::span<char> result(dest_, count_ * unit_);
        if (ring_.own >= paired_) {
            const int representative = ring_.pe(ring_.own - paired_);
            transfers_.send_and_receive(representative, {folded_, result.size()}, representative, {});
            transfers_.receive(representative, result);
            return transfers_.await();
        }
        const int represented = ring_.own + paired_;
        if (represented < ring_.size) send_and_fold(represented, {}, 0, count_);
        step(1, 0, count_);
        if (represented < ring_.size) transfers_.send(ring_.pe(represented), result);
        transfers_.await();
    }

private:
    void send_and_fold(int host, std::span<const char> given, size_t first, size_t count) {
        const bool theirs_first = host < ring_.own;
        const auto fold_piece = [&](size_t offset, std::span<const char> theirs) {
            const size_t at = first * unit_ + offset;
            const char* own = folded_ + at;
            fold_(dest_ + at, theirs_first ? theirs.data() : own, theirs_first ? own : theirs.data(),
                  theirs.size() / unit_);
        };
        transfers_.send_and_use(ring_.pe(host), given, ring_.pe(host), count * unit_, fold_piece);
        folded_ = dest_;
    }

    void step(int distance, size_t first, size_t count) {
        if (distance == paired_) return;
        const int partner = ring_.own ^ distance;
        // In the last step, one exchange of the whole moves as much as two of its halves.
        if (2 * distance == paired_)
            return send_and_fold(partner, {folded_ + first * unit_, count * unit_}, first, count);
        const bool keeps_upper = partner < ring_.own;
        const size_t lower = count / 2;
        const auto half = [&](bool upper) {
            return upper ? std::pair(first + lower, count - lower) : std::pair(first, lower);
        };
        const auto [kept, kept_count] = half(keeps_upper);
        const auto [given, given_count] = half(!keeps_upper);
        send_and_fold(partner, {folded_ + given * unit_, given_count * unit_}, kept, kept_count);
        step(2 * distance, kept, kept_count);
        transfers_.send_and_receive(ring_.pe(partner), {dest_ + kept * unit_, kept_count * unit_}, ring_.pe(partner),
                                    {dest_ + given * unit_, given_count * unit_});
    }

    Transfers transfers_;
    Ring ring_;
    char* dest_;
    const char* folded_;
    Fold fold_;
    size_t count_;
    size_t unit_;
    int paired_;
};

}  // namespace

void broadcast_between_hosts(Group& group, const Signature& signature, Delivery delivery, char* buffer) {
    const size_t bytes = signature.bytes;
    const int root_host = group.hosts().host_of(signature.root);
    if (delivery == Delivery::in_meeting) {
        return group.meet_leaders_and_gather(signature, buffer, [&](int host) { return host > root_host ? bytes : 0; });
    }
    Transfers transfers(group);
    const Ring ring(group, root_host);
    if (ring.size == 2) {
        return send_down_tree(transfers, ring, buffer, [&](int, int) { return std::pair(size_t{0}, bytes); });
    }
    // Scatter and gather: no host sends more than twice the data, however many there are.
    const auto offset = [&](int host) { return host == ring.size ? bytes : bytes / ring.size * host; };
    send_down_tree(transfers, ring, buffer, [&](int first, int end) { return std::pair(offset(first), offset(end)); });
    all_gather(transfers, ring, buffer, offset, true);
}

void gather_between_hosts(Group& group, const Signature& signature, Delivery delivery, char* buffer,
                          FunctionRef<size_t(int)> offset) {
    if (delivery == Delivery::in_meeting) return group.meet_leaders_and_gather(signature, buffer, offset);
    Transfers transfers(group);
    all_gather(transfers, Ring(group, 0), buffer, offset, false);
}

void reduce_between_hosts(Group& group, const Signature& signature, Delivery delivery, char* dest, const char* source,
                          const Reduction& reduction) {
    if (delivery == Delivery::in_meeting) {
        std::memmove(dest, source, reduction.bytes);
        return group.meet_leaders_and_fold(signature, reduction, dest);
    }
    Reducer(group, dest, source, reduction).run();
}

void transfer_pairwise(Group& group, FunctionRef<std::span<const char>(int)> outgoing,
                       FunctionRef<std::span<char>(int)> incoming) {
    constexpr int transfers_at_once = 32;
    Transfers transfers(group);
    const auto is_remote = [&](int rank) { return !group.fabric().is_on_own_host(group.members().pe(rank)); };
    for (int distance = 1; distance < group.size(); distance++) {
        const int from = (group.rank() - distance + group.size()) % group.size();
        const int to = (group.rank() + distance) % group.size();
        const std::span<const char> out = is_remote(to) ? outgoing(to) : std::span<const char>();
        const std::span<char> in = is_remote(from) ? incoming(from) : std::span<char>();
        if (Transfers::is_one_piece(out.size()) && Transfers::is_one_piece(in.size())) {
            transfers.receive(group.members().pe(from), in);
            transfers.send(group.members().pe(to), out);
        } else {
            transfers.send_and_receive(group.members().pe(to), out, group.members().pe(from), in);
        }
        if (distance % transfers_at_once == 0) transfers.await();
    }
    transfers.await();
}

// Bruck's algorithm: at each step, the blocks whose distance has that bit set move on by it.
void rotate_between_hosts(Group& group, char* blocks, size_t block_size) {
    Transfers transfers(group);
    const Ring ring(group, 0);
    std::vector<char> outgoing(ring.size / 2 * block_size);
    std::vector<char> incoming(outgoing.size());
    for (int distance = 1; distance < ring.size; distance *= 2) {
        const auto for_moving_blocks = [&](const auto& visit) {
            size_t packed = 0;
            for (int block = 0; block < ring.size; block++) {
                if ((block & distance) != 0)
                    visit(blocks + block * block_size, std::exchange(packed, packed + block_size));
            }
            return packed;
        };
        const size_t bytes =
            for_moving_blocks([&](char* block, size_t at) { std::memcpy(&outgoing[at], block, block_size); });
        transfers.receive(ring.pe(ring.own - distance), {incoming.data(), bytes});
        transfers.send(ring.pe(ring.own + distance), {outgoing.data(), bytes});
        transfers.await();
        for_moving_blocks([&](char* block, size_t at) { std::memcpy(block, &incoming[at], block_size); });
    }
}

}  // namespace quietus
