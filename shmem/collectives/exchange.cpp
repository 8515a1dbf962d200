// The exchange of uneven parts. One alltoall tells each receiver the sizes, and a second tells each sender where its
// part goes, or that there is no room. Senders then write into their neighbours' buffers, and send to the others.
#include <numeric>

#include "shmem/collectives/algorithms.h"
#include "shmem/collectives/between_hosts.h"
#include "shmem/collectives/exposed.h"

namespace quietus::collectives {
namespace {

// What a receiver tells one sender.
struct Grant {
    Place dest;
    size_t offset;  // SIZE_MAX if the parts do not fit
};

template <class T>
std::vector<T> transpose(Group& group, Signature signature, const std::vector<T>& sent) {
    std::vector<T> received(sent.size());
    signature.bytes = sizeof(T);
    alltoall(group, signature, received.data(), sent.data());
    return received;
}

// Where each part starts, and at the end their total.
std::vector<size_t> part_offsets(const std::vector<size_t>& sizes) {
    std::vector<size_t> offsets(sizes.size() + 1);
    std::partial_sum(sizes.begin(), sizes.end(), offsets.begin() + 1);
    return offsets;
}

}  // namespace

bool exchange_parts(Group& group, const Signature& signature, FunctionRef<void*(size_t)> dest_for,
                    FunctionRef<const void*(int)> part_for, std::vector<size_t>& sizes) {
    const std::vector<size_t> sent = std::exchange(sizes, transpose(group, signature, sizes));
    const std::vector<size_t> to = part_offsets(sizes);
    void* dest = to.back() != 0 ? dest_for(to.back()) : nullptr;
    const bool fits = dest != nullptr || to.back() == 0;

    const Exposed result(group, dest, fits ? to.back() : 0, Exposed::Contents::ignored);
    std::vector<Grant> grants(sizes.size());
    for (size_t rank = 0; rank < grants.size(); rank++) grants[rank] = {result.place(), fits ? to[rank] : SIZE_MAX};
    grants = transpose(group, {Collective::later_step}, grants);
    if (std::any_of(grants.begin(), grants.end(), [](const Grant& grant) { return grant.offset == SIZE_MAX; }))
        return false;

    // If `dest` is staged, only the neighbours' parts need go by way of the stage.
    const auto own_place = [&](int rank) { return static_cast<char*>(dest) + to[rank]; };
    if (group.spans_hosts()) {
        transfer_pairwise(
            group, [&](int rank) { return std::span(static_cast<const char*>(part_for(rank)), sent[rank]); },
            [&](int rank) { return std::span(own_place(rank), sizes[rank]); });
    }
    const size_t total_sent = std::accumulate(sent.begin(), sent.end(), size_t{0});
    for (int turn = 0; turn < group.local_size(); turn++) {
        const int index = (group.own_index() + turn) % group.local_size();
        if (const int rank = group.locals()[index].rank; sent[rank] != 0) {
            char* place = turn == 0 ? own_place(rank) : grants[rank].dest.reach(group, index) + grants[rank].offset;
            spml::copy_part(place, part_for(rank), sent[rank], total_sent * group.local_size());
        }
    }
    group.meet_locally();
    for (const auto [rank, pe] : group.locals()) {
        if (result.place().is_staged && rank != group.rank())
            std::memcpy(own_place(rank), result.data() + to[rank], sizes[rank]);
    }
    return true;
}

bool exchange(Group& group, const Signature& signature, void* dest, size_t capacity, const void* source,
              std::vector<size_t>& sizes) {
    const std::vector<size_t> from = part_offsets(sizes);
    const auto* parts = static_cast<const char*>(source);
    std::vector<char> saved;
    const auto dest_for = [&](size_t total) -> void* {
        if (total > capacity) return nullptr;
        if (address_of(source) < address_of(dest) + total && address_of(dest) < address_of(source) + from.back()) {
            saved.assign(parts, parts + from.back());
            parts = saved.data();
        }
        return dest;
    };
    const auto part_for = [&](int rank) -> const void* { return parts + from[rank]; };
    return exchange_parts(group, signature, dest_for, part_for, sizes);
}

}  // namespace quietus::collectives
