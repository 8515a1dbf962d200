#include "shmem/collectives/between_hosts.h"

#include <bit>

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
void all_gather(Exchange& exchange, const Ring& ring, char* buffer, FunctionRef<size_t(int)> offset,
                bool first_has_all) {
    const auto for_ranges = [&](int first, int count, const auto& transfer) {
        const int end = std::min(first + count, ring.size);
        transfer(buffer + offset(first), offset(end) - offset(first));
        transfer(buffer, offset(first + count - end));
    };
    for (int distance = 1; distance < ring.size; distance *= 2) {
        const int count = std::min(distance, ring.size - distance);
        const int ahead = (ring.own + distance) % ring.size;
        const int behind = (ring.own - distance + ring.size) % ring.size;
        if (!first_has_all || ring.own != 0) {
            for_ranges(ahead, count, [&](char* data, size_t bytes) { exchange.receive(ring.pe(ahead), data, bytes); });
        }
        if (!first_has_all || behind != 0) {
            for_ranges(ring.own, count, [&](char* data, size_t bytes) { exchange.send(ring.pe(behind), data, bytes); });
        }
        exchange.await();
    }
}

// A binomial tree from host 0. A subtree of hosts [first, end) gets the bytes that `range` gives for it.
template <class Range>
void send_down_tree(Exchange& exchange, const Ring& ring, char* buffer, Range range) {
    const int span =
        ring.own == 0 ? static_cast<int>(std::bit_ceil(static_cast<unsigned>(ring.size))) : ring.own & -ring.own;
    if (ring.own != 0) {
        const auto [from, to] = range(ring.own, std::min(ring.own + span, ring.size));
        exchange.receive(ring.pe(ring.own - span), buffer + from, to - from);
        exchange.await();
    }
    for (int distance = span / 2; distance > 0; distance /= 2) {
        const int child = ring.own + distance;
        if (child >= ring.size) continue;
        const auto [from, to] = range(child, std::min(child + distance, ring.size));
        exchange.send(ring.pe(child), buffer + from, to - from);
    }
    exchange.await();
}

// Rabenseifner's algorithm: partners halve what they fold, then retrace their steps to gather the result.
class Reducer {
public:
    Reducer(Group& group, char* dest, const char* source, const Reduction& reduction)
        : exchange_(group),
          ring_(group, 0),
          dest_(dest),
          folded_(source),
          fold_(reduction.fold),
          count_(reduction.count),
          unit_(reduction.bytes / reduction.count),
          paired_(group.hosts().paired()) {}

    void run() {
        const size_t bytes = count_ * unit_;
        if (ring_.own >= paired_) {
            exchange_.send(ring_.pe(ring_.own - paired_), folded_, bytes);
            exchange_.await();
            exchange_.receive(ring_.pe(ring_.own - paired_), dest_, bytes);
            return exchange_.await();
        }
        const int represented = ring_.own + paired_;
        scratch_.reset(new char[represented < ring_.size ? bytes : bytes / 2 + unit_]);
        if (represented < ring_.size) fold_in(represented, 0, count_);
        step(1, 0, count_);
        if (represented < ring_.size) exchange_.send(ring_.pe(represented), dest_, bytes);
        exchange_.await();
    }

private:
    void fold_in(int host, size_t first, size_t count) {
        exchange_.receive(ring_.pe(host), scratch_.get(), count * unit_);
        exchange_.await();
        const char* own = folded_ + first * unit_;
        const bool theirs_first = host < ring_.own;
        fold_(dest_ + first * unit_, theirs_first ? scratch_.get() : own, theirs_first ? own : scratch_.get(), count);
        folded_ = dest_;
    }

    void step(int distance, size_t first, size_t count) {
        if (distance == paired_) return;
        const int partner = ring_.own ^ distance;
        const bool keeps_upper = partner < ring_.own;
        const size_t lower = count / 2;
        const auto half = [&](bool upper) {
            return upper ? std::pair(first + lower, count - lower) : std::pair(first, lower);
        };
        const auto [kept, kept_count] = half(keeps_upper);
        const auto [given, given_count] = half(!keeps_upper);
        exchange_.send(ring_.pe(partner), folded_ + given * unit_, given_count * unit_);
        fold_in(partner, kept, kept_count);
        step(2 * distance, kept, kept_count);
        exchange_.receive(ring_.pe(partner), dest_ + given * unit_, given_count * unit_);
        exchange_.send(ring_.pe(partner), dest_ + kept * unit_, kept_count * unit_);
        exchange_.await();
    }

    Exchange exchange_;
    Ring ring_;
    char* dest_;
    const char* folded_;
    Fold fold_;
    size_t count_;
    size_t unit_;
    int paired_;
    std::unique_ptr<char[]> scratch_;
};

}  // namespace

void broadcast_between_hosts(Group& group, const Signature& signature, Delivery delivery, char* buffer) {
    const size_t bytes = signature.bytes;
    const int root_host = group.hosts().host_of(signature.root);
    if (delivery == Delivery::in_meeting) {
        return group.meet_leaders_and_gather(signature, buffer, [&](int host) { return host > root_host ? bytes : 0; });
    }
    Exchange exchange(group);
    const Ring ring(group, root_host);
    if (ring.size == 2) {
        return send_down_tree(exchange, ring, buffer, [&](int, int) { return std::pair(size_t{0}, bytes); });
    }
    // Scatter and gather: no host sends more than twice the data, however many there are.
    const auto offset = [&](int host) { return host == ring.size ? bytes : bytes / ring.size * host; };
    send_down_tree(exchange, ring, buffer, [&](int first, int end) { return std::pair(offset(first), offset(end)); });
    all_gather(exchange, ring, buffer, offset, true);
}

void gather_between_hosts(Group& group, const Signature& signature, Delivery delivery, char* buffer,
                          FunctionRef<size_t(int)> offset) {
    if (delivery == Delivery::in_meeting) return group.meet_leaders_and_gather(signature, buffer, offset);
    Exchange exchange(group);
    all_gather(exchange, Ring(group, 0), buffer, offset, false);
}

void reduce_between_hosts(Group& group, const Signature& signature, Delivery delivery, char* dest, const char* source,
                          const Reduction& reduction) {
    if (delivery == Delivery::in_meeting) {
        std::memmove(dest, source, reduction.bytes);
        return group.meet_leaders_and_fold(signature, reduction, dest);
    }
    for_each_piece(reduction, [&](size_t offset, const Reduction& piece) {
        Reducer(group, dest + offset, source + offset, piece).run();
    });
}

void transfer_pairwise(Group& group, FunctionRef<std::span<const char>(int)> outgoing,
                       FunctionRef<std::span<char>(int)> incoming) {
    constexpr int transfers_at_once = 32;
    Exchange exchange(group);
    const auto is_remote = [&](int rank) { return !group.fabric().is_on_own_host(group.members().pe(rank)); };
    for (int distance = 1; distance < group.size(); distance++) {
        const int from = (group.rank() - distance + group.size()) % group.size();
        const int to = (group.rank() + distance) % group.size();
        if (is_remote(from)) exchange.receive(group.members().pe(from), incoming(from).data(), incoming(from).size());
        if (is_remote(to)) exchange.send(group.members().pe(to), outgoing(to).data(), outgoing(to).size());
        if (distance % transfers_at_once == 0) exchange.await();
    }
    exchange.await();
}

// Bruck's algorithm: at each step, the blocks whose distance has that bit set move on by it.
void rotate_between_hosts(Group& group, char* blocks, size_t block_size) {
    Exchange exchange(group);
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
        exchange.receive(ring.pe(ring.own - distance), incoming.data(), bytes);
        exchange.send(ring.pe(ring.own + distance), outgoing.data(), bytes);
        exchange.await();
        for_moving_blocks([&](char* block, size_t at) { std::memcpy(block, &incoming[at], block_size); });
    }
}

}  // namespace quietus
