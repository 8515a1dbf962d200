#include "shmem/collectives/algorithms.h"
#include "shmem/collectives/between_hosts.h"
#include "shmem/collectives/exposed.h"

namespace quietus::collectives {
namespace {

// Parts this small are not worth a message each: the leaders carry them, in a logarithmic number of steps.
constexpr size_t largest_carried_part = 256;
constexpr size_t largest_carried_total = 64 * mebibyte;

// A block holds what one host's members send to another's, by sender and then by receiver.
void alltoall_through_leaders(Group& group, const Signature& signature, char* dest, const char* source) {
    const HostLayout& layout = group.hosts();
    const size_t bytes = signature.bytes;
    const size_t width = layout.largest_host();
    const size_t block_size = width * width * bytes;
    const Exposed blocks(group, group.is_leader() ? layout.size() * block_size : 0);
    store_bytes(group.outbox(), blocks.place());
    const Delivery delivery = group.begin(signature, layout.size() * block_size);
    char* data = load_bytes<Place>(group.posted(0)).reach(group, 0);

    const auto for_each_member = [&](int direction, const auto& visit) {
        for (int distance = 0; distance < layout.size(); distance++) {
            const int host = (layout.own_host() + direction * distance + layout.size()) % layout.size();
            for (int i = layout.start(host); i < layout.start(host + 1); i++) {
                visit(data + distance * block_size, i - layout.start(host), layout.order()[i]);
            }
        }
    };
    const size_t own = group.own_index();
    for_each_member(1, [&](char* block, size_t index, size_t rank) {
        spml::copy(block + (own * width + index) * bytes, source + rank * bytes, bytes);
    });
    group.meet_locally();
    if (group.is_leader() && delivery == Delivery::in_meeting) group.meet_leaders_and_swap(signature, data, block_size);
    if (group.is_leader() && delivery == Delivery::after_meeting) rotate_between_hosts(group, data, block_size);
    group.meet_locally();
    for_each_member(-1, [&](char* block, size_t index, size_t rank) {
        spml::copy(dest + rank * bytes, block + (index * width + own) * bytes, bytes);
    });
    group.meet_locally();
}

bool leaders_carry(Group& group, size_t bytes) {
    const size_t width = group.hosts().largest_host();
    const size_t total = width * width * bytes * group.hosts().size();
    return Group::leaders_can_carry(total) || (bytes <= largest_carried_part && total <= largest_carried_total);
}

void alltoall_in_place(Group& group, const Signature& signature, char* dest, const Exposed& source) {
    const size_t bytes = signature.bytes;
    store_bytes(group.outbox(), source.place());
    group.meet(signature);
    if (group.spans_hosts()) {
        transfer_pairwise(
            group, [&](int rank) { return std::span<const char>(source.data() + rank * bytes, bytes); },
            [&](int rank) { return std::span(dest + rank * bytes, bytes); });
    }
    // Each starts with its own part, so that they do not all read from the same PE at once.
    for (int turn = 0; turn < group.local_size(); turn++) {
        const int index = (group.own_index() + turn) % group.local_size();
        const char* theirs = load_bytes<Place>(group.posted(index)).reach(group, index);
        spml::copy_part(dest + group.locals()[index].rank * bytes, theirs + group.rank() * bytes, bytes,
                        bytes * group.size() * group.local_size());
    }
    group.meet_locally();
}

// Where PEs share cores, a meeting costs each a turn on one. So of each pair, the later to arrive copies both ways, and
// one meeting is enough. The work is uneven, which outweighs that for large parts.
bool later_pes_copy(const Group& group, size_t bytes) {
    return group.fabric().machine().board().oversubscribed && group.can_tell_arrivals() && bytes <= 8 * kibibyte;
}

void alltoall_on_arrival(Group& group, const Signature& signature, void* dest, const Exposed& source) {
    struct Offer {
        size_t bytes;
        Place source;
        Place dest;
    };
    const size_t bytes = signature.bytes;
    const size_t own = group.rank() * bytes;
    const Exposed result(group, dest, bytes * group.size(), Exposed::Contents::ignored);
    store_bytes(group.outbox(), Offer{bytes, source.place(), result.place()});
    group.for_each_earlier_arrival([&](int index, const char* outbox) {
        const auto offer = load_bytes<Offer>(outbox);
        if (offer.bytes != bytes) return;  // the meeting will say so
        spml::copy(result.data() + index * bytes, offer.source.reach(group, index) + own, bytes);
        spml::copy(offer.dest.reach(group, index) + own, source.data() + index * bytes, bytes);
    });
    spml::copy(result.data() + own, source.data() + own, bytes);
    group.meet(signature);
    result.copy_back(dest);
}

}  // namespace

void alltoall(Group& group, const Signature& signature, void* dest, const void* source) {
    const size_t bytes = signature.bytes;
    const size_t total = bytes * group.size();
    auto* to = static_cast<char*>(dest);
    if (bytes == 0) return group.meet(signature);
    if (group.spans_hosts() && leaders_carry(group, bytes)) {
        return alltoall_through_leaders(group, signature, to, static_cast<const char*>(source));
    }
    if (!group.spans_hosts() && total <= Group::inline_capacity) {
        spml::copy(group.outbox(), source, total);
        group.meet(signature);
        for (int rank = 0; rank < group.size(); rank++)
            spml::copy(to + rank * bytes, group.posted(rank) + group.rank() * bytes, bytes);
        return;
    }
    const auto distribute = [&](const Exposed& parts) {
        if (later_pes_copy(group, bytes)) return alltoall_on_arrival(group, signature, dest, parts);
        alltoall_in_place(group, signature, to, parts);
    };
    if (dest != source) return distribute(Exposed(group, source, total, Exposed::Contents::needed));
    const Exposed saved(group, total);
    std::memcpy(saved.data(), source, total);
    distribute(saved);
}

void alltoall_strided(Group& group, const Signature& signature, void* dest, const void* source, size_t element_size,
                      size_t dest_stride, size_t source_stride) {
    const size_t total = signature.bytes * group.size();
    if (total == 0 || (dest_stride == element_size && source_stride == element_size))
        return alltoall(group, signature, dest, source);
    const std::unique_ptr<char[]> packed(new char[2 * total]);
    spml::copy_strided(packed.get(), source, {element_size, total / element_size, element_size, source_stride});
    alltoall(group, signature, packed.get() + total, packed.get());
    spml::copy_strided(dest, packed.get() + total, {element_size, total / element_size, dest_stride, element_size});
}

}  // namespace quietus::collectives
